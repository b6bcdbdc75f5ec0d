#include "client/bots/bots.hpp"

#include "client/bots/avoidance.hpp"
#include "client/bots/movement_check.hpp"
#include "client/bots/random_walker.hpp"
#include "client/client_scene_extractor.hpp"
#include "core/check.hpp"
#include "core/host/descriptors.hpp"
#include "plugin_host/call_tracking.hpp"

#include <memory>
#include <vector>

namespace lpl {
namespace {

/// Handshakes are full-size datagrams, and a thousand at once would overflow the server's socket.
constexpr uint32_t connects_per_frame = 32;
constexpr uint32_t thought_period_ns = 200 * ns_per_ms;

/// Sums over all bots, from which the report's means are computed.
struct Totals {
    uint64_t snapshots = 0;
    uint64_t entity_updates = 0;
    uint64_t received_bytes = 0;
    uint64_t corrections = 0;
    uint64_t input_ticks = 0;
    uint64_t round_trip_us = 0;
    uint64_t connected_ns = 0;
    uint64_t visible_sum = 0;
    uint64_t visible_samples = 0;
    uint64_t longest_gap_ns = 0;
};

/// One simulated player: a connection, the choice of its input, and a check of its avatar's movement.
class Bot {
public:
    Bot(const BotsSettings& settings, uint64_t seed)
        : settings_(settings), connection_(settings.faults, seed), random_walker_(~seed),
          avoidance_(~seed + 1), random_(seed + 1) {}

    Result<> connect(const ConnectToken& token, uint64_t now_ns, FreshToken fresh_token) {
        next_thought_ns_ = now_ns + random_.below(thought_period_ns);
        return connection_.connect(token, now_ns, settings_.reconnect ? std::move(fresh_token) : nullptr);
    }

    /// Returns false once the bot is disconnected for good. `picture` is scratch space that all bots share.
    bool play_frame(uint64_t now_ns, uint64_t frame_ns, Picture& picture, Totals& totals) {
        const lpl_state state = connection_.update(now_ns);
        const bool was_out = std::exchange(out_, state != LPL_STATE_CONNECTED);
        reconnects_ += got_in_ && was_out && !out_ ? 1 : 0;
        if (out_) {
            snapshot_ns_ = 0;
            return state == LPL_STATE_CONNECTING;
        }
        lpl_client* const client = connection_.client();
        totals.connected_ns += got_in_ ? frame_ns : 0;
        got_in_ = true;
        totals.longest_gap_ns =
            std::max(totals.longest_gap_ns, snapshot_ns_ != 0 ? now_ns - snapshot_ns_ : 0);
        if (const uint64_t count = connection_.stats().snapshots; std::exchange(snapshots_, count) != count) {
            snapshot_ns_ = now_ns;
        }
        if (const size_t visible = lpl_client_entity_count(client); visible > 0) {
            totals.visible_sum += visible;
            ++totals.visible_samples;
        }
        const float frame_seconds = static_cast<float>(frame_ns) / 1e9F;
        const lpl_input random_input = random_walker_.next(frame_seconds);
        input_ = settings_.brain != nullptr ? input_ : random_input;
        input_.jump = random_input.jump;
        if (now_ns >= next_thought_ns_) {
            next_thought_ns_ += ((now_ns - next_thought_ns_) / thought_period_ns + 1) * thought_period_ns;
            input_ = random_input;
            think(picture);
        }
        lpl_input input = input_;
        if (const std::optional<float> yaw = avoidance_.steer(client, frame_seconds, input)) {
            random_walker_.face(*yaw);
        }
        lpl_client_send_input(client, &input);
        check_.observe(client, input, frame_seconds);
        return true;
    }

    void add_to(BotsReport& report, Totals& totals) const {
        const lpl_client* const client = connection_.client();
        // At most one of the two is set.
        const lpl_reason ending = std::max(lpl_client_reason(client), lpl_client_reconnect_reason(client));
        const bool ended = ending != LPL_REASON_NONE;
        const lpl_reason reason = ended ? ending : LPL_REASON_NO_ANSWER;
        if (!got_in_) {
            ++report.refusals[reason];
            return;
        }
        ++report.connected;
        report.reconnects += reconnects_;
        if (ended) {
            ++report.dropped;
            ++report.drops[reason];
        }
        const lpl_stats stats = connection_.stats();
        report.hops += stats.hops;
        const MovementFaults& faults = check_.faults();
        report.late_corrections += faults.late_corrections;
        report.fell_through += faults.fell_through ? 1 : 0;
        report.fell_out += faults.fell_out ? 1 : 0;
        report.stuck += faults.was_stuck ? 1 : 0;
        totals.snapshots += stats.snapshots;
        totals.entity_updates += stats.entity_updates;
        totals.corrections += stats.corrections;
        totals.input_ticks += stats.input_ticks;
        totals.round_trip_us += static_cast<uint64_t>(stats.round_trip_ms * 1000);
        totals.received_bytes += stats.received_bytes;
    }

private:
    /// Runs the game's bot function, if there is one. Messages are read in any case, since the server
    /// disconnects a client that leaves them unread.
    void think(Picture& picture) {
        lpl_client* const client = connection_.client();
        const uint64_t tick = connection_.stats().server_tick;
        for (lpl_event event = lpl_event_default(); lpl_client_next_event(client, &event);) {
            if (event.type == LPL_EVENT_MESSAGE && settings_.brain != nullptr) {
                notices_.add(message_notice(tick, {event.bytes, event.byte_count}));
            }
        }
        if (settings_.brain == nullptr || !extract_scene(picture, client) || picture.avatar == 0) {
            return;
        }
        const lpl_picture view = picture.view(notices_);
        lpl_bot bot{sizeof bot, random_.next(), &input_, nullptr, 0};
        {
            const PluginCall running(*settings_.brain_site, {.entity = EntityId{picture.avatar}});
            settings_.brain(settings_.brain_user, &view, &bot);
        }
        notices_.clear();
        if (bot.message != nullptr) {
            lpl_client_send_message(client, LPL_RELIABLE, bot.message, bot.message_bytes);
        }
    }

    const BotsSettings& settings_;
    Connection connection_;
    RandomWalker random_walker_;
    Avoidance avoidance_;
    MovementCheck check_;
    Random random_;
    Notices notices_;
    lpl_input input_ = lpl_input_default();
    uint64_t next_thought_ns_ = 0;
    uint64_t snapshots_ = 0;
    uint64_t snapshot_ns_ = 0;
    uint32_t reconnects_ = 0;
    bool got_in_ = false;
    bool out_ = true;
};

double ratio(uint64_t numerator, uint64_t denominator) {
    return denominator == 0 ? 0 : static_cast<double>(numerator) / static_cast<double>(denominator);
}

} // namespace

Result<BotsReport> run_bots(const BotsSettings& settings, Clock& clock,
                            FunctionRef<Result<ConnectToken>(uint32_t)> token_for,
                            FunctionRef<bool()> should_stop) {
    LPL_ASSERT(settings.brain == nullptr || settings.brain_site != nullptr);
    if (const auto reserved = reserve_descriptors(settings.count); !reserved) {
        return fail("{} bots need {} (or run several processes)", settings.count, reserved.error().message);
    }
    const uint64_t period_ns = ns_per_second / settings.frame_rate;
    const auto duration_ns = static_cast<uint64_t>(settings.seconds * ns_per_second);
    const uint64_t start_ns = clock.now_ns();
    std::vector<std::unique_ptr<Bot>> bots;
    Picture picture;
    Totals totals;
    uint64_t now_ns = start_ns;
    for (bool playing = true; playing && !should_stop();) {
        const uint64_t previous_ns = std::exchange(now_ns, clock.now_ns());
        for (uint32_t i = 0; i < connects_per_frame && bots.size() < settings.count; ++i) {
            const auto next_token = [token_for, bot = static_cast<uint32_t>(bots.size())] {
                return token_for(bot);
            };
            const auto token = next_token();
            if (!token) {
                return std::unexpected(token.error());
            }
            // Seeded by the time too, so that the bots of two processes do not walk in step.
            bots.push_back(std::make_unique<Bot>(settings, mix64(start_ns) + bots.size()));
            if (const auto connecting = bots.back()->connect(*token, now_ns, next_token); !connecting) {
                return std::unexpected(connecting.error());
            }
        }
        playing = bots.size() < settings.count;
        for (const auto& bot : bots) {
            playing |= bot->play_frame(now_ns, now_ns - previous_ns, picture, totals);
        }
        if (duration_ns != 0 && now_ns - start_ns >= duration_ns) {
            break;
        }
        // All bots share one wake-up, and a frame that was missed is not made up.
        clock.sleep_until(start_ns + ((now_ns - start_ns) / period_ns + 1) * period_ns);
    }

    BotsReport report;
    for (const auto& bot : bots) {
        bot->add_to(report, totals);
    }
    if (bots.size() < settings.count) {
        report.refusals[LPL_REASON_NONE] = settings.count - static_cast<uint32_t>(bots.size());
    }
    report.seconds = ratio(now_ns - start_ns, ns_per_second);
    report.snapshots_per_second = ratio(totals.snapshots, totals.connected_ns) * ns_per_second;
    report.longest_gap_ms = ratio(totals.longest_gap_ns, ns_per_ms);
    report.visible_entities = ratio(totals.visible_sum, totals.visible_samples);
    report.bytes_per_update = ratio(totals.received_bytes, totals.entity_updates);
    report.corrections_per_tick = ratio(totals.corrections, totals.input_ticks);
    report.round_trip_ms = ratio(totals.round_trip_us, report.connected) / 1000;
    return report;
}

} // namespace lpl
