#include "devices/gpu/compiler.hpp"
#include "devices/gpu/programs.hpp"
#include "graph/folding.hpp"

namespace darkling::gpu {
namespace {

/// What clones share.
struct InferenceModel {
  Graph graph;
  Plan plan;
  Block weights;
  ParameterPlaces places;

  InferenceModel(Graph source, const Request& request)
      : graph(std::move(source)),
        plan(plan_gpu_inference(graph, request)),
        places{&weights, nullptr, std::vector<Index>(graph.parameters().size(), -1)} {
    const auto place = [&](ParameterId id) {
      if (places.offsets[id] < 0) places.offsets[id] = weights.reserve(graph.parameters()[id].size).offset;
    };
    for (const Step& step : plan.forward) {
      const Node& node = plan.nodes[step.nodes.front()];
      if (const auto* op = node.as<Convolution>())
        places.folded[step.nodes.front()] = {weights.reserve(graph.parameters()[op->weights].size),
                                             weights.reserve(op->filters)};
      if (const auto* constant = node.as<Constant>()) place(constant->values);
      if (const auto* norm = node.as<BatchNorm>())
        std::ranges::for_each(std::array{norm->shift, norm->scale, norm->mean, norm->variance}, place);
    }
  }

  void upload(Driver& driver, std::span<const float> parameters) const {
    for (std::size_t id = 0; id < places.offsets.size(); ++id) {
      if (places.offsets[id] >= 0)
        driver.upload(weights.at(places.offsets[id]), std::as_bytes(graph.parameters()[id].in(parameters)));
    }
    for (const Step& step : plan.forward) {
      const auto* op = plan.nodes[step.nodes.front()].as<Convolution>();
      if (op == nullptr) continue;
      const FoldedFilters filters = fold_filters(
          graph, parameters, *op, step.nodes.size() > 1 ? plan.nodes[step.nodes[1]].as<BatchNorm>() : nullptr);
      driver.upload(places.folded.at(step.nodes.front()).weights, std::as_bytes(std::span(filters.weights)));
      driver.upload(places.folded.at(step.nodes.front()).bias, std::as_bytes(std::span(filters.bias)));
    }
  }
};

class Inference final : public InferenceProgram {
 public:
  Inference(Driver& driver, std::shared_ptr<InferenceModel> model)
      : driver_(driver),
        model_(std::move(model)),
        compiled_(std::make_unique<Compiled>(driver, model_->graph, model_->plan, model_->places)) {
    compiled_->allocate("running this network",
                        model_->weights.memory ? std::vector<Block*>() : std::vector{&model_->weights});
  }

  void run(std::span<const float> input) override {
    const Driver::Lock lock(driver_);
    compiled_->give(input);
    // Libraries set themselves up in their first run, which must not be recorded.
    if (times() != nullptr || !std::exchange(has_run_, true)) {
      compiled_->forward.run(times());
    } else {
      if (!replay_) replay_ = driver_.record([this] { compiled_->forward.run(nullptr); });
      replay_();
    }
    compiled_->outputs.receive(driver_);
  }

  std::span<const float> output(int index) const override { return compiled_->outputs.on_host(index); }

  std::unique_ptr<InferenceProgram> clone() const override {
    const Driver::Lock lock(driver_);
    return std::make_unique<Inference>(driver_, model_);
  }

 private:
  Driver& driver_;
  std::shared_ptr<InferenceModel> model_;
  std::unique_ptr<Compiled> compiled_;
  bool has_run_ = false;
  std::function<void()> replay_;
};

}  // namespace

Index inference_bytes(Driver& driver, const Graph& graph, const Request& request) {
  const Driver::Lock lock(driver);
  const InferenceModel model(graph, request);
  return (model.weights.size + Compiled(driver, graph, model.plan, model.places).floats()) * Index{sizeof(float)};
}

std::unique_ptr<InferenceProgram> make_inference(Driver& driver, const Graph& graph, std::span<const float> parameters,
                                                 const Request& request) {
  const Driver::Lock lock(driver);
  const auto model = std::make_shared<InferenceModel>(graph, request);
  auto program = std::make_unique<Inference>(driver, model);
  model->upload(driver, parameters);
  return program;
}

}  // namespace darkling::gpu
