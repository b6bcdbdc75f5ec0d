#include "netcode/bandwidth.hpp"

#include "client/bots/random_walker.hpp"
#include "netcode/drawn_error.hpp"
#include "netcode/quotient.hpp"
#include "tick/server_rig.hpp"

#include <numbers>
#include <unordered_set>

namespace lpl::bench {
namespace {

constexpr NetworkConditions usual_internet{.delay_ns = 50 * ns_per_ms, .loss = 0.02};
constexpr float frame_length_seconds = 1.0F / testing::tick_rate;
/// For the joins, the first view and the clocks.
constexpr uint32_t settling_ticks = 4 * testing::tick_rate;
constexpr uint32_t arrivals_per_tick = 8;

/// A square of 256 m, which keeps its density in the middle while the edges disperse.
constexpr uint32_t walker_count = 4096;
constexpr uint32_t dodger_count = 96;
constexpr uint32_t observer_count = 8;
/// Players appear in a square of twice this, and observers turn back at a radius that keeps them among the
/// others.
constexpr Fixed32 arrival_half_width = 40_fx;
constexpr double observer_range_m = 20;

constexpr std::array<uint32_t, 4> band_edges_m{0, 10, 20, 32};
constexpr uint64_t ipv4_and_udp_header_bytes = 28;

using ErrorBands = std::array<ErrorHistogram, band_edges_m.size() - 1>;

/// Strafes at full speed and reverses every 0.2 to 0.6 s, while it turns its view and now and then jumps.
class Dodger {
public:
    Dodger(testing::VirtualClient& client, uint64_t seed)
        : client_(&client), random_(seed), yaw_(draw(0, 2 * std::numbers::pi_v<float>)) {}

    void choose_input() {
        lpl_input input = lpl_input_default();
        seconds_to_reverse_ -= frame_length_seconds;
        if (seconds_to_reverse_ <= 0) {
            seconds_to_reverse_ = draw(0.2F, 0.6F);
            side_ = -side_;
            turn_per_second_ = draw(-1.5F, 1.5F);
            input.jump = random_.below(8) == 0;
        }
        yaw_ += turn_per_second_ * frame_length_seconds;
        input.yaw = yaw_;
        input.move_x = side_ * std::cos(yaw_);
        input.move_z = -side_ * std::sin(yaw_);
        client_->input = input;
    }

private:
    float draw(float low, float high) {
        return low + (high - low) * static_cast<float>(random_.below(65536)) / 65536;
    }

    testing::VirtualClient* client_;
    Random random_;
    float yaw_;
    float side_ = 1;
    float turn_per_second_ = 0;
    float seconds_to_reverse_ = 0;
};

/// A client whose traffic and picture are measured.
struct Observer {
    testing::VirtualClient* client;
    RandomWalker walker;

    void choose_input() {
        lpl_entity avatar = lpl_entity_default();
        if (lpl_client_avatar(client->handle, &avatar) &&
            std::hypot(avatar.position[0], avatar.position[2]) > observer_range_m) {
            walker.face(static_cast<float>(std::atan2(-avatar.position[0], -avatar.position[2])));
        }
        client->input = walker.next(frame_length_seconds);
    }
};

/// Of one scene, summed over its observers.
struct Observations {
    uint64_t bytes = 0;
    uint64_t datagrams = 0;
    uint64_t frames = 0;
    /// Entities in view, the observer's own avatar apart, summed over the frames.
    uint64_t entity_frames = 0;
    double lag_ticks = 0;
    ErrorBands walker_errors;
    ErrorBands dodger_errors;
    uint64_t hash = 0;
    std::vector<uint64_t> tick_ns;

    [[nodiscard]] double per_entity_second(uint64_t amount) const {
        return quotient(amount * testing::tick_rate, entity_frames);
    }
};

double metres_apart(const TruePlace& a, const TruePlace& b) {
    return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

Result<> observe_frame(const testing::VirtualClient& client, const TrueHistory& history, uint64_t tick,
                       const std::unordered_set<uint64_t>& dodger_ids, Observations& seen) {
    const double view_tick = client.stats().view_tick;
    lpl_entity entity = lpl_entity_default();
    const std::optional<TruePlace> own =
        lpl_client_avatar(client.handle, &entity) ? history.place_at(entity.id, view_tick) : std::nullopt;
    if (!own) {
        return fail("an observer has no avatar, or shows tick {:.1f} while the server is at {}", view_tick,
                    tick);
    }
    ++seen.frames;
    // The client has run at the moment when the server's next tick is due.
    seen.lag_ticks += static_cast<double>(tick + 1) - view_tick;
    for (size_t index = 0; lpl_client_entity(client.handle, index, &entity); ++index) {
        seen.entity_frames += entity.is_own_avatar ? 0U : 1U;
        const bool is_walker = (entity.flags & LPL_ENTITY_AVATAR) == 0;
        if (!is_walker && !dodger_ids.contains(entity.id)) {
            continue;
        }
        const std::optional<TruePlace> truth = history.place_at(entity.id, view_tick);
        if (!truth) {
            return fail("an observer draws entity {}, which the server did not have then", entity.id);
        }
        const double away_m = metres_apart(*own, *truth);
        ErrorBands& bands = is_walker ? seen.walker_errors : seen.dodger_errors;
        for (size_t band = 0; band < bands.size(); ++band) {
            if (away_m >= band_edges_m[band] && away_m < band_edges_m[band + 1]) {
                bands[band].add(
                    metres_apart({entity.position[0], entity.position[1], entity.position[2]}, *truth));
            }
        }
    }
    return {};
}

Result<Observations> observe_scene(uint32_t walkers, uint32_t dodging, uint32_t seconds) {
    // Before the rig, whose clients' goodbyes pass the tap.
    Observations seen;
    std::unordered_set<uint16_t> observed_ports;

    const SimulationSettings world = testing::scene(walkers != 0 ? "crowd" : "empty", walkers);
    Result<Scene> bodies = make_scene(world.scene);
    if (!bodies) {
        return std::unexpected(bodies.error());
    }
    bodies->spawn_areas.clear();
    bodies->spawn_areas.push_back({{}, arrival_half_width, arrival_half_width});
    testing::ServerRig rig(std::move(*bodies), world);
    rig.network.set_conditions(usual_internet);

    std::vector<Observer> observers;
    std::vector<Dodger> dodgers;
    TrueHistory history;
    const auto play_tick = [&] {
        std::ranges::for_each(observers, &Observer::choose_input);
        std::ranges::for_each(dodgers, &Dodger::choose_input);
        rig.run(1);
        history.record(rig.simulation->world(), rig.simulation->tick());
    };
    const uint64_t last_player = uint64_t{observer_count} + dodging;
    for (uint32_t tick = 0; tick < settling_ticks; ++tick) {
        for (uint32_t i = 0; i < arrivals_per_tick && rig.clients.size() < last_player; ++i) {
            const uint64_t player = rig.clients.size() + 1;
            testing::VirtualClient& client = rig.join(player);
            if (player <= observer_count) {
                observers.push_back({&client, RandomWalker(player)});
                observed_ports.insert(client.endpoint->local_address().port);
            } else {
                dodgers.emplace_back(client, player);
            }
        }
        play_tick();
    }
    std::unordered_set<uint64_t> dodger_ids;
    for (uint64_t player = observer_count + 1; player <= last_player; ++player) {
        dodger_ids.insert(static_cast<uint64_t>(rig.avatar_of(player)));
    }

    // Counted as they are sent, since a datagram that is lost has been paid for too.
    rig.network.set_tap([&seen, &observed_ports](const NetworkPacket& packet) {
        if (observed_ports.contains(packet.to.port)) {
            seen.bytes += packet.bytes.size();
            ++seen.datagrams;
        }
        return true;
    });
    for (uint32_t tick = 0; tick < seconds * testing::tick_rate; ++tick) {
        const uint64_t start_ns = stopwatch_ns();
        play_tick();
        seen.tick_ns.push_back(stopwatch_ns() - start_ns);
        for (const Observer& observer : observers) {
            const Result<> observed =
                observe_frame(*observer.client, history, rig.simulation->tick(), dodger_ids, seen);
            if (!observed) {
                return std::unexpected(observed.error());
            }
        }
    }
    rig.network.set_tap({});
    for (const testing::VirtualClient& client : rig.clients) {
        if (!client.connected()) {
            return fail("a client is not connected at the end: {}", lpl_reason_text(client.reason()));
        }
    }
    seen.hash = rig.simulation->hash();
    return seen;
}

void list_errors(std::vector<Figure>& figures, const std::string& prefix, const ErrorBands& bands) {
    for (size_t band = 0; band < bands.size(); ++band) {
        const std::string key = fmt::format("{}_{}_{}m", prefix, band_edges_m[band], band_edges_m[band + 1]);
        figures.push_back({key + "_median_mm", bands[band].quantile_mm(0.5)});
        figures.push_back({key + "_p99_mm", bands[band].quantile_mm(0.99)});
        figures.push_back({key + "_samples", bands[band].samples()});
    }
}

void list_costs(std::vector<Figure>& figures, const std::string& prefix, const Observations& seen) {
    const uint64_t with_ip = seen.bytes + seen.datagrams * ipv4_and_udp_header_bytes;
    figures.push_back({prefix + "bytes_per_entity_second", seen.per_entity_second(seen.bytes)});
    figures.push_back({prefix + "ip_bytes_per_entity_second", seen.per_entity_second(with_ip)});
    figures.push_back({prefix + "entities_in_view", quotient(seen.entity_frames, seen.frames)});
}

} // namespace

Result<Measurement> run_bandwidth(uint32_t seconds) {
    const Result<Observations> mixed = observe_scene(walker_count, dodger_count, seconds);
    if (!mixed) {
        return std::unexpected(mixed.error());
    }
    const Result<Observations> walkers = observe_scene(walker_count, 0, seconds);
    if (!walkers) {
        return std::unexpected(walkers.error());
    }
    const Result<Observations> dodgers = observe_scene(0, dodger_count, seconds);
    if (!dodgers) {
        return std::unexpected(dodgers.error());
    }

    Measurement measurement;
    measurement.benchmark = "bandwidth";
    measurement.variant = fmt::format("3 scenes of {} s", seconds);
    measurement.settings = {{"seconds", uint64_t{seconds}},
                            {"walkers", uint64_t{walker_count}},
                            {"dodgers", uint64_t{dodger_count}},
                            {"observers", uint64_t{observer_count}},
                            {"delay_ms", usual_internet.delay_ns / ns_per_ms},
                            {"loss", usual_internet.loss}};
    measurement.timing = summarise(mixed->tick_ns);
    measurement.hash = mix64(mix64(mix64(mixed->hash) ^ walkers->hash) ^ dodgers->hash);

    std::vector<Figure>& figures = measurement.figures;
    list_costs(figures, "", *mixed);
    figures.push_back({"view_lag_ms", quotient(mixed->lag_ticks, mixed->frames) * 1000 / testing::tick_rate});
    list_errors(figures, "walker", mixed->walker_errors);
    list_errors(figures, "dodger", mixed->dodger_errors);
    list_costs(figures, "walkers_alone_", *walkers);
    list_errors(figures, "walkers_alone", walkers->walker_errors);
    list_costs(figures, "dodgers_alone_", *dodgers);
    list_errors(figures, "dodgers_alone", dodgers->dodger_errors);
    measurement.summary =
        fmt::format("{:.1f} bytes a second for each moving entity; within 10 m, 99% of walkers are drawn "
                    "within {:.1f} mm "
                    "and of dodging players within {:.1f} mm",
                    mixed->per_entity_second(mixed->bytes), mixed->walker_errors[0].quantile_mm(0.99),
                    mixed->dodger_errors[0].quantile_mm(0.99));
    return measurement;
}

} // namespace lpl::bench
