// The inference program of a GPU.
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

  InferenceModel(const Driver& driver, Graph source, const Request& request)
      : graph(std::move(source)),
        plan(plan_gpu_inference(driver, graph, request)),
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
  /// Only the first of a model's programs is given the parameters.
  Inference(Driver& driver, ThreadPool& pool, std::shared_ptr<InferenceModel> model,
            std::optional<std::span<const float>> parameters)
      : driver_(driver),
        pool_(pool),
        model_(std::move(model)),
        compiled_(driver, model_->graph, model_->plan, model_->places),
        compactor_(compiled_.workspace.kept, compiled_.outputs) {
    auto& setup = compiled_.workspace.setup;
    if (parameters) setup.emplace(setup.begin(), [&] { model_->upload(driver, *parameters); });
    compiled_.allocate("running this network", parameters ? std::vector{&model_->weights} : std::vector<Block*>());
    compactor_.allocate_on_host(driver);
    if (!driver.can_record()) return;
    // This shows whether the libraries work.
    compiled_.forward.replay();
    driver.finish();
    compiled_.forward.record();
  }

  void run(std::span<const float> input) override {
    start(input, {});
    wait();
  }

  void start(std::span<const float> input, const TransferHints& hints) override {
    end_last_run();
    queue_run(compiled_.input.stage(pool_, input, hints.pictures), hints);
  }

  void start_on_pictures(std::span<const FittedPicture> pictures, const Preprocessing& preprocessing,
                         const TransferHints& hints) override {
    end_last_run();
    queue_run(compiled_.input.stage(pool_, pictures, preprocessing), hints);
  }

  void wait() override {
    end_last_run();
    compactor_.unpack(driver_);
    if (compiled_.workspace.precision == Precision::fp16 && !compactor_.is_finite())
      fail("this network's values outgrow fp16, whose largest is 65504; use bf16 or fp32");
  }

  std::optional<std::span<const int>> passed(int index, int row) const override {
    return compactor_.passed(index, row);
  }

  std::span<const float> output(int index) const override { return compiled_.outputs.on_host(index); }

  std::unique_ptr<InferenceProgram> clone() const override {
    const Driver::Lock lock(driver_);
    return with_second_try([&] { return std::make_unique<Inference>(driver_, pool_, model_, std::nullopt); });
  }

 private:
  // Its caller may have given up on it.
  void end_last_run() {
    if (fence_) std::exchange(fence_, {})();
  }

  void queue_run(const InputBuffer::Sender& send, const TransferHints& hints) {
    const Driver::Lock lock(driver_);
    send(driver_);
    times() == nullptr ? compiled_.forward.replay() : compiled_.forward.run(times());
    compactor_.receive(driver_, hints.score_filters);
    fence_ = driver_.fence();
  }

  Driver& driver_;
  ThreadPool& pool_;
  std::shared_ptr<InferenceModel> model_;
  Compiled compiled_;
  OutputCompactor compactor_;
  std::function<void()> fence_;
};

}  // namespace

Index inference_bytes(Driver& driver, const Graph& graph, const Request& request) {
  const Driver::Lock lock(driver);
  InferenceModel model(driver, graph, request);
  return Compiled(driver, graph, model.plan, model.places).bytes({&model.weights});
}

std::unique_ptr<InferenceProgram> make_inference(Driver& driver, ThreadPool& pool, const Graph& graph,
                                                 std::span<const float> parameters, const Request& request) {
  const Driver::Lock lock(driver);
  return with_second_try([&] {
    return std::make_unique<Inference>(driver, pool, std::make_shared<InferenceModel>(driver, graph, request),
                                       parameters);
  });
}

}  // namespace darkling::gpu
