// serve.
#include <fmt/ranges.h>

#include <thread>

#include "command.hpp"
#include "platform/process.hpp"

namespace darkling::cli {
namespace {

struct ServeCommand : ModelCommand {
  ServeOptions options;

  explicit ServeCommand(CLI::App& program)
      : ModelCommand(program, "serve", "Answer over HTTP, with a page to try pictures on",
                     "serve runs/cells yolov4-tiny --port 8000") {
    constexpr int kLongestQueue = 1000;
    add_words("MODELS", std::string(kModelHelp) + " Each is served under the name of its folder or cfg.", 1, -1);
    parser
        .add_option("--host", options.host,
                    "The address to listen at. 0.0.0.0 lets other machines in, and needs a key or --open")
        ->type_name("ADDRESS");
    add_count("--port", options.port, "0 takes any that is free", 0, std::numeric_limits<std::uint16_t>::max());
    const auto keep_key = [this](const std::string& key) { options.api_key = key; };
    parser
        .add_option_function<std::string>("--api-key", keep_key,
                                          "Ask every request for this, except those for health. DARKLING_API_KEY keeps "
                                          "it out of the list of processes")
        ->type_name("KEY");
    parser.add_flag("--open", options.open, "Let anyone who can reach --host use the models, without a key");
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
        ->check(between(0.001, 2000.0))
        ->default_str(std::to_string(limit / 1'000'000));
  }

  void run() override {
    constexpr std::chrono::milliseconds kPollInterval(50);
    // The parser would take an empty variable for none.
    const char* key = std::getenv("DARKLING_API_KEY");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
    if (!options.api_key && key != nullptr) options.api_key = key;
    const std::vector<ServedModel> models = load_models();
    const Server server(models, options);
    stop_on_signals();
    const std::string address = server.url();
    std::vector<std::string> served(models.size());
    std::ranges::transform(models, served.begin(), &ServedModel::name);
    json ? print_json({{"url", address}, {"port", server.port()}, {"models", served}})
         : print_line("serving {} at {}", fmt::join(served, ", "), address);
    flush_results();
    while (!is_stopping()) std::this_thread::sleep_for(kPollInterval);
  }
};

}  // namespace

void add_serve_command(Program& program) { program.add<ServeCommand>(); }

}  // namespace darkling::cli
