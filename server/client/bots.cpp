#include "client/bots.hpp"

#include "client/stroller.hpp"
#include "core/descriptors.hpp"
#include "lpl/client.h"

#include <memory>
#include <vector>

namespace lpl {
namespace {

/// Handshakes are full-size datagrams, and a thousand at once would overflow the server's socket.
constexpr uint32_t connects_per_frame = 32;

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
};

class Bot {
public:
    Bot(const LinkFaults& faults, uint64_t seed)
        : link_({lpl_udp_send, lpl_udp_receive, socket_.get()}, faults, seed), stroller_(~seed) {}

    Result<> connect(const ConnectToken& token, uint64_t now_ns) {
        const Link link = link_.link();
        lpl_client_def def = lpl_client_def_default();
        def.send = link.send;
        def.receive = link.receive;
        def.user = link.user;
        lpl_client* client = nullptr;
        lpl_result result = socket_ ? lpl_client_create(&def, &client) : LPL_ERROR_SYSTEM;
        client_.reset(client);
        if (result == LPL_OK) {
            link_.advance(now_ns);
            result = lpl_client_connect(client, token.data(), token.size(), now_ns);
        }
        if (result != LPL_OK) {
            return fail("cannot connect: {}", lpl_result_text(result));
        }
        return {};
    }

    /// Returns false once the bot is out for good.
    bool play_frame(uint64_t now_ns, uint64_t frame_ns, Totals& totals) {
        link_.advance(now_ns);
        const lpl_state state = lpl_client_update(client_.get(), now_ns);
        if (state != LPL_STATE_CONNECTED) {
            return state == LPL_STATE_CONNECTING;
        }
        totals.connected_ns += got_in_ ? frame_ns : 0;
        got_in_ = true;
        if (const size_t visible = lpl_client_entity_count(client_.get()); visible > 0) {
            totals.visible_sum += visible;
            ++totals.visible_samples;
        }
        const lpl_input input = stroller_.next(static_cast<float>(frame_ns) / 1e9F);
        lpl_client_send_input(client_.get(), &input);
        return true;
    }

    void add_to(BotsReport& report, Totals& totals) const {
        const bool ended = lpl_client_state(client_.get()) == LPL_STATE_DISCONNECTED;
        const char* reason = lpl_reason_text(ended ? lpl_client_reason(client_.get()) : LPL_REASON_NO_ANSWER);
        if (!got_in_) {
            ++report.refusals[reason];
            return;
        }
        ++report.connected;
        if (ended) {
            ++report.dropped;
            ++report.drops[reason];
        }
        lpl_stats stats = lpl_stats_default();
        lpl_client_stats(client_.get(), &stats);
        totals.snapshots += stats.snapshots;
        totals.entity_updates += stats.entity_updates;
        totals.corrections += stats.corrections;
        totals.input_ticks += stats.input_ticks;
        totals.round_trip_us += static_cast<uint64_t>(stats.round_trip_ms * 1000);
        totals.received_bytes += stats.received_bytes;
    }

private:
    // In this order, the client's goodbye still has a link and a socket to leave by.
    std::unique_ptr<lpl_udp, void (*)(lpl_udp*)> socket_{lpl_udp_create(), lpl_udp_destroy};
    FaultyLink link_;
    std::unique_ptr<lpl_client, void (*)(lpl_client*)> client_{nullptr, lpl_client_destroy};
    Stroller stroller_;
    bool got_in_ = false;
};

double ratio(uint64_t numerator, uint64_t denominator) {
    return denominator == 0 ? 0 : static_cast<double>(numerator) / static_cast<double>(denominator);
}

} // namespace

Result<BotsReport> run_bots(const BotsSettings& settings, Clock& clock,
                            FunctionRef<Result<ConnectToken>(uint32_t)> token_for,
                            FunctionRef<bool()> should_stop) {
    if (const auto reserved = reserve_descriptors(settings.count); !reserved) {
        return fail("{} bots need {} (or run several processes)", settings.count, reserved.error().message);
    }
    const uint64_t period_ns = ns_per_second / settings.frame_rate;
    const auto duration_ns = static_cast<uint64_t>(settings.seconds * ns_per_second);
    const uint64_t start_ns = clock.now_ns();
    std::vector<std::unique_ptr<Bot>> bots;
    Totals totals;
    uint64_t now_ns = start_ns;
    for (bool playing = true; playing && !should_stop();) {
        const uint64_t previous_ns = std::exchange(now_ns, clock.now_ns());
        for (uint32_t i = 0; i < connects_per_frame && bots.size() < settings.count; ++i) {
            const auto token = token_for(static_cast<uint32_t>(bots.size()));
            if (!token) {
                return std::unexpected(token.error());
            }
            // Seeded by the time too, so that the bots of two processes do not walk in step.
            bots.push_back(std::make_unique<Bot>(settings.faults, mix64(start_ns) + bots.size()));
            if (const auto connecting = bots.back()->connect(*token, now_ns); !connecting) {
                return std::unexpected(connecting.error());
            }
        }
        playing = bots.size() < settings.count;
        for (const auto& bot : bots) {
            playing |= bot->play_frame(now_ns, now_ns - previous_ns, totals);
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
        report.refusals["the run ended before their turn"] =
            settings.count - static_cast<uint32_t>(bots.size());
    }
    report.seconds = ratio(now_ns - start_ns, ns_per_second);
    report.snapshots_per_second = ratio(totals.snapshots, totals.connected_ns) * ns_per_second;
    report.visible_entities = ratio(totals.visible_sum, totals.visible_samples);
    report.bytes_per_update = ratio(totals.received_bytes, totals.entity_updates);
    report.corrections_per_tick = ratio(totals.corrections, totals.input_ticks);
    report.round_trip_ms = ratio(totals.round_trip_us, report.connected) / 1000;
    return report;
}

} // namespace lpl
