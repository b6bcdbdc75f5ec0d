#include "core/host/clock.hpp"
#include "core/host/descriptor.hpp"
#include "plugin_host/adapter/daemon_adapters.hpp"
#include "plugin_host/plugins.hpp"
#include "views/views.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

namespace lpl::bench {
namespace {

/// A connection on which a frame has been asked for. It is of no use if that failed.
Descriptor ask_for_frame(uint16_t port) {
    Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in page{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    constexpr std::string_view request = "POST /frame?viewer=a&width=1280&height=720 HTTP/1.0\r\nHost: "
                                         "localhost\r\nAuthorization: Bearer\r\nContent-Length: 0\r\n\r\n";
    if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&page), sizeof page) == 0) {
        send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL);
    }
    return connection;
}

/// The real plugin, on a world of its own.
class Watched {
public:
    Result<> open(const PhysicsOptions& options, WorkerPool& pool) {
        const SimulationSettings settings = settings_for(options);
        TomlValue listen;
        listen.kind = TomlValue::Kind::string;
        listen.string = "127.0.0.1:0";
        const PluginSettings wanted{.load = {"spectator"}, .options = {{"spectator.listen", listen, "", ""}}};
        auto loaded = Plugins::load(wanted, settings);
        auto made = Simulation::create(settings, pool);
        if (!loaded || !made) {
            return std::unexpected(loaded ? made.error() : loaded.error().front());
        }
        plugins_ = std::move(*loaded);
        simulation = std::move(*made);
        plugins_->set_log([this](lpl_log_level level, std::string_view, std::string_view text) {
            port = level == LPL_LOG_INFO
                       ? static_cast<uint16_t>(std::stoi(std::string(text.substr(text.rfind(':') + 1))))
                       : 0;
        });
        return then(Adapters::start(*plugins_), [&](std::unique_ptr<Adapters> adapters) -> Result<> {
            adapters_ = std::move(adapters);
            feed_.emplace(*adapters_, plugins_->declarations(), *simulation, 128,
                          wanted.max_picture_entities);
            while (port == 0 && !adapters_->finished()) {
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
            }
            return adapters_->verdict().value_or(Result<>());
        });
    }

    /// Gives the time that it took.
    uint64_t publish() {
        const uint64_t start_ns = stopwatch_ns();
        feed_->publish();
        return stopwatch_ns() - start_ns;
    }
    [[nodiscard]] uint64_t pictures() const { return plugins_->all().front()->pictures; }

    std::unique_ptr<Simulation> simulation;
    std::atomic<uint16_t> port = 0;

private:
    std::unique_ptr<Plugins> plugins_;
    std::optional<DaemonAdapters> feed_;
    std::unique_ptr<Adapters> adapters_;
};

/// Serves a viewer until the frame has begun to arrive, and gives the longest that the tick's thread took for
/// it.
Result<uint64_t> serve_frame(Watched& watched, const Descriptor& viewer) {
    uint64_t longest_ns = 0;
    char status[12];
    for (const uint64_t end_ns = stopwatch_ns() + 30 * ns_per_second; stopwatch_ns() < end_ns;) {
        longest_ns = std::max(longest_ns, watched.publish());
        if (recv(viewer.get(), status, sizeof status, MSG_DONTWAIT | MSG_PEEK) == sizeof status) {
            return std::string_view(status, sizeof status).ends_with("200")
                       ? Result<uint64_t>(longest_ns)
                       : fail("the spectator refused a frame");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return fail("the spectator sent no frame");
}

} // namespace

Result<Measurement> run_viewers(const PhysicsOptions& options) {
    constexpr int watched_frames = 9;
    WorkerPool pool(options.threads);
    const auto alone = Simulation::create(settings_for(options), pool);
    Watched watched;
    if (const Result<> opened = alone ? watched.open(options, pool) : std::unexpected(alone.error());
        !opened) {
        return std::unexpected(opened.error());
    }
    std::vector<uint64_t> painting_ns;
    // The last of them stays unread, and so is the viewer who has stalled.
    std::vector<Descriptor> viewers;
    while (painting_ns.size() < watched_frames) {
        viewers.clear();
        const Result<uint64_t> served =
            serve_frame(watched, viewers.emplace_back(ask_for_frame(watched.port)));
        if (!served) {
            return std::unexpected(served.error());
        }
        painting_ns.push_back(*served);
    }

    const uint64_t pictures_before = watched.pictures();
    std::vector<uint64_t> added_ns;
    uint64_t last_ns = 0;
    Contender stalled = stepping(*watched.simulation);
    stalled.step = [&, step = stalled.step](uint64_t tick) {
        return then(step(tick), [&] { last_ns = watched.publish(); });
    };
    stalled.after_timed = [&] { added_ns.push_back(last_ns); };
    const auto timings = measure(std::array{stalled, stepping(**alone)},
                                 as_asked({.warmup_ticks = 30, .timed_ticks = 120}, options));
    if (!timings) {
        return std::unexpected(timings.error());
    }

    Measurement measurement;
    measurement.benchmark = "viewers";
    measurement.variant = fmt::format("{} {}", options.scene, options.bodies);
    measurement.settings = {{"bodies", uint64_t{options.bodies}}, {"threads", uint64_t{pool.worker_count()}}};
    measurement.timing = timings->front();
    measurement.hash = watched.simulation->hash();
    const double stalled_us = 1000 * summarise(std::move(added_ns)).mean_ms;
    const double painting_ms = summarise(std::move(painting_ns)).median_ms;
    measurement.figures = {{"alone_ms_per_tick", timings->back().median_ms},
                           {"ratio", timings->front().median_ms / timings->back().median_ms},
                           {"stalled_us_per_tick", stalled_us},
                           {"pictures_while_stalled", watched.pictures() - pictures_before},
                           {"watched_ms_per_frame", painting_ms}};
    measurement.summary =
        fmt::format("a stalled viewer adds {:.1f} us to a tick; a frame for one who watches, {:.2f} ms",
                    stalled_us, painting_ms);
    return measurement;
}

} // namespace lpl::bench
