#include "replication/view.hpp"
#include "session/session_rig.hpp"

#include <catch2/catch.hpp>
#include <rapidcheck/catch.h>

#include <set>

using namespace lpl;
using namespace lpl::testing;

namespace {

/// A view of made-up entities, sent to a real client.
struct ViewRig : SessionRig {
    using State = std::array<int64_t, 6>;

    explicit ViewRig(const ReplicationSettings& settings = {}, uint64_t seed = 1)
        : SessionRig({}, seed), client(admit(1)), view(settings), scratch(View::make_scratch(settings)) {}

    /// Sends one snapshot, and lets the time to the next one pass. Returns the sections' bytes.
    size_t snapshot() {
        const SessionTable::Reader reader(sessions->table());
        const Session& session = *reader.find(0);
        for (const lpl_replica& replica : visible) {
            history.insert(state_of(replica));
        }
        view.acknowledge(session.acknowledged());
        view.observe(visible, 0, scratch);
        size_t bytes = 0;
        lpl_snapshot_header header{};
        header.tick = ++tick;
        last = view.write(header, [&](std::span<const uint8_t> section) {
            Bytes packet(LPL_WIRE_MAX_BYTES);
            std::ranges::copy(section, packet.begin() + LPL_WIRE_HEADER_BYTES);
            const SealedPacket sealed = session.seal(packet, section.size());
            server_endpoint->send({&sealed.datagram, 1});
            bytes += section.size();
            return sealed.sequence;
        });
        run(ticks_per_snapshot);
        traffic.clear();
        return bytes;
    }

    static State state_of(const lpl_replica& replica) {
        return {static_cast<int64_t>(replica.id),
                replica.position[0],
                replica.position[1],
                replica.position[2],
                replica.health,
                replica.half_size_q16[1]};
    }

    [[nodiscard]] std::set<State> sent() const {
        std::set<State> states;
        std::ranges::transform(visible, std::inserter(states, states.end()), state_of);
        return states;
    }

    [[nodiscard]] std::set<State> held() const {
        std::set<State> states;
        for (const auto& [id, entity] : client.entities()) {
            states.insert({static_cast<int64_t>(id), entity.position_q16[0] >> 7, entity.position_q16[1] >> 7,
                           entity.position_q16[2] >> 7, entity.health,
                           static_cast<int64_t>(entity.half_size[1] * 65536)});
        }
        return states;
    }

    void fill(size_t count, uint64_t first_id) {
        visible.assign(count, {});
        for (lpl_replica& replica : visible) {
            replica.id = first_id++;
        }
    }

    VirtualClient& client;
    View view;
    View::Scratch scratch;
    View::Written last;
    uint64_t tick = 0;
    uint32_t ticks_per_snapshot = 3;
    std::vector<lpl_replica> visible;
    std::set<State> history;
};

/// Rests, creeps, runs or teleports, and now and then changes a field.
void disturb(lpl_replica& replica, Random& random) {
    const uint32_t kind = random.below(100);
    for (int64_t& coordinate : replica.position) {
        const int64_t scale = kind < 30   ? 0
                              : kind < 50 ? 1
                              : kind < 97 ? 100
                                          : int64_t{1} << random.below(34);
        coordinate += scale * random.between(-1, 1);
    }
    replica.health ^= random.below(20) == 0 ? 1 : 0;
    replica.half_size_q16[1] ^= random.below(50) == 0 ? 4096 : 0;
}

} // namespace

TEST_CASE("on any network") {
    rc::prop("a client holds only states that were true, and ends with the server's", [](uint64_t seed) {
        Random random(seed);
        ReplicationSettings settings;
        settings.max_visible = 1 + random.below(random.below(4) == 0 ? 150 : 12);
        settings.max_datagrams_per_snapshot = 1 + random.below(2);
        ViewRig rig(settings, seed);
        rig.network.set_conditions({.delay_ns = random.below(200) * ns_per_ms,
                                    .jitter_ns = random.below(300) * ns_per_ms,
                                    .loss = random.below(60) / 100.0,
                                    .duplication = 0.1});
        // More than can be visible, so that handles are reused and old friends come back.
        rig.fill(3 * settings.max_visible, 1);
        std::vector<lpl_replica> population = rig.visible;
        for (int snapshot = 0; snapshot < 40; ++snapshot) {
            for (lpl_replica& replica : population) {
                disturb(replica, random);
                if (random.below(30) == 0) {
                    std::swap(replica, population[random.below(3 * settings.max_visible)]);
                }
            }
            rig.visible.assign(population.begin(),
                               population.begin() + settings.max_visible - random.below(2));
            rig.snapshot();
            for (const ViewRig::State& state : rig.held()) {
                RC_ASSERT(rig.history.contains(state));
            }
        }
        rig.network.set_conditions({});
        for (int snapshot = 0; snapshot < 15; ++snapshot) {
            rig.snapshot();
        }
        RC_ASSERT(rig.held() == rig.sent());
        RC_ASSERT(rig.last.entity_updates == 0U);
    });
}

TEST_CASE("resting entities cost nothing") {
    ViewRig rig;
    const size_t empty_bytes = rig.snapshot();
    rig.fill(100, 1);
    CHECK(rig.snapshot() > 1000);
    CHECK(rig.snapshot() == empty_bytes);
    CHECK(rig.held() == rig.sent());
}

TEST_CASE("a move is decoded from whichever snapshots got through") {
    ViewRig rig;
    rig.fill(1, 1);
    rig.snapshot();
    for (int snapshot = 1; snapshot <= 100; ++snapshot) {
        // No acknowledgement ever arrives, and only each seventh snapshot does.
        rig.swallow = [&](const SessionRig::Captured& packet) {
            return packet.to == address(server_text) || snapshot % 7 != 0;
        };
        rig.visible[0].position[0] += snapshot * 3 - 100;
        rig.snapshot();
        CHECK((snapshot % 7 != 0 || rig.held() == rig.sent()));
    }
}

TEST_CASE("a view too large for one snapshot takes turns, and no entity starves") {
    ReplicationSettings settings;
    settings.max_visible = 2000;
    settings.max_datagrams_per_snapshot = 1;
    ViewRig rig(settings);
    rig.fill(2000, 1);
    for (int snapshot = 0; snapshot < 60; ++snapshot) {
        for (lpl_replica& replica : rig.visible) {
            replica.position[0] += 50;
        }
        rig.snapshot();
    }
    CHECK(rig.last.truncated);
    const std::set<ViewRig::State> held = rig.held();
    CHECK(held.size() == 2000);
    CHECK(std::ranges::all_of(held, [](const ViewRig::State& state) { return state[1] >= 50 * 50; }));
}

TEST_CASE("a whole view is replaced in two round trips") {
    ReplicationSettings settings;
    settings.max_visible = 40;
    ViewRig rig(settings);
    rig.fill(40, 1);
    rig.snapshot();
    rig.fill(40, 100);
    rig.snapshot();
    CHECK(rig.held().size() == 11);
    rig.snapshot();
    CHECK(rig.held() == rig.sent());
}

TEST_CASE("acknowledgements count at a high snapshot rate and a long round trip") {
    ReplicationSettings settings;
    settings.snapshot_rate = tick_rate;
    settings.max_datagrams_per_snapshot = 1;
    settings.max_visible = 20;
    ViewRig rig(settings);
    rig.ticks_per_snapshot = 1;
    rig.network.set_conditions({.delay_ns = 800 * ns_per_ms});
    for (const uint64_t first_id : {1U, 100U}) {
        rig.fill(20, first_id);
        for (uint32_t snapshot = 0; snapshot < 5 * tick_rate; ++snapshot) {
            rig.snapshot();
        }
        CHECK(rig.held() == rig.sent());
        CHECK(rig.last.entity_updates == 0);
    }
}
