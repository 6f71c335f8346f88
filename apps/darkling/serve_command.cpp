// serve.
#include <fmt/ranges.h>

#include <thread>

#include "command.hpp"
#include "signals.hpp"

namespace darkling::cli {
namespace {

/// A run's cfg is always model.cfg, so its folder names it.
std::string served_name(ModelForm form, const ModelFiles& files) {
  const bool by_folder = form == ModelForm::folder || (files.cfg.stem() == "model" && form != ModelForm::onnx);
  return by_folder ? fs::absolute(files.cfg).lexically_normal().parent_path().filename() : files.cfg.stem();
}

struct ServeCommand : ModelCommand {
  ServeOptions options;

  explicit ServeCommand(CLI::App& program)
      : ModelCommand(program, "serve", "Answer over HTTP, with a page to try pictures on",
                     "serve runs/cells yolov4-tiny --port 8000") {
    constexpr int kLongestQueue = 1000;
    add_words("MODELS", std::string(kModelHelp) + " Each is served under the name of its folder or cfg.", 1, -1);
    parser.add_option("--host", options.host, "The address to listen at. 0.0.0.0 lets other machines in");
    add_count("--port", options.port, "0 takes any that is free", 0, std::numeric_limits<std::uint16_t>::max());
    const auto keep_key = [this](const std::string& key) { options.api_key = key; };
    parser
        .add_option_function<std::string>("--api-key", keep_key, "Ask every request for this, except those for health")
        ->envname("DARKLING_API_KEY");
    add_fraction("--threshold", options.threshold,
                 "The lowest score to keep, unless a request says. By default each model's");
    add_fraction("--nms", options.nms, "The overlap above which the worse box goes");
    add_millions("--max-body-mb", options.max_body_bytes, "A larger request gets a 413");
    add_millions("--max-megapixels", options.max_pixels, "So does a larger picture");
    add_count("--queue", options.queue, "With so many requests in hand, the next gets a 503", 1, kLongestQueue);
    add_names(names);
    add_size(size);
  }

  void add_millions(const char* name, std::int64_t& limit, const char* help) {
    const auto keep = [&limit](double millions) { limit = std::llround(millions * 1e6); };
    parser.add_option_function<double>(name, keep, help)
        ->check(CLI::Range(0.001, 2000.0))
        ->default_str(std::to_string(limit / 1'000'000));
  }

  std::vector<ServedModel> load_models() {
    const LoadOptions loading = load_options();
    std::vector<ServedModel> models;
    while (!words.empty()) {
      if (!models.empty() && !names.empty())
        throw UsageError("--names serves only one model; put a .names file beside each cfg");
      const ModelForm form = model_form(words[0]);
      const ModelFiles files = take_model();
      models.push_back({served_name(form, files), Model(files, loading)});
    }
    return models;
  }

  void run() override {
    constexpr std::chrono::milliseconds kPollInterval(50);
    const std::vector<ServedModel> models = load_models();
    const Server server(models, options);
    stop_on_signals();
    const std::string& host = options.host;
    const bool is_ipv6 = host.find(':') != std::string::npos;
    const std::string address = fmt::format("http://{}:{}/", is_ipv6 ? "[" + host + "]" : host, server.port());
    std::vector<std::string> served(models.size());
    std::ranges::transform(models, served.begin(), &ServedModel::name);
    json ? print_json({{"url", address}, {"port", server.port()}, {"models", served}})
         : print_line("serving {} at {}", fmt::join(served, ", "), address);
    flush_results();
    if (!quiet && !options.api_key && !host.starts_with("127.") && host != "localhost" && host != "::1")
      print_note("warning: anyone who can reach this address can use the models; --api-key asks them for a key");
    while (!is_stopping()) std::this_thread::sleep_for(kPollInterval);
  }
};

}  // namespace

void add_serve_command(Program& program) { program.add<ServeCommand>(); }

}  // namespace darkling::cli
