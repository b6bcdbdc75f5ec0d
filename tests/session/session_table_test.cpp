#include "session/session_table.hpp"

#include <catch2/catch.hpp>
#include <sodium.h>

#include <latch>
#include <thread>

using namespace lpl;

namespace {

Session* publish(SessionTable& table, uint64_t player) {
    ConnectionRequest request{};
    request.token.client_id = player;
    request.challenge_stamp_ns = ~player;
    Session* session = table.insert(request, {}, 0);
    if (session != nullptr) {
        table.publish(*session);
    }
    return session;
}

bool is_intact(const Session& session) {
    return session.challenge_stamp_ns() == ~static_cast<uint64_t>(session.player());
}

} // namespace

TEST_CASE("readers see only published sessions, and the lowest free slot is used first") {
    REQUIRE(sodium_init() >= 0);
    SessionTable table(3);
    const Session* first = publish(table, 1);
    const Session* second = publish(table, 2);
    REQUIRE(table.insert({}, {}, 0) != nullptr);
    CHECK(publish(table, 4) == nullptr);
    const SessionTable::Reader reader(table);
    CHECK(reader.find(1) == second);
    CHECK(reader.find(2) == nullptr);
    CHECK(reader.find(3) == nullptr);
    table.remove(*second);
    table.remove(*first);
    CHECK(reader.find(1) == nullptr);
    CHECK(publish(table, 5)->slot() == 0);
}

// If the writer waited for a grace period anywhere, this would deadlock.
TEST_CASE("a broadcast that is held up blocks no join or leave, and keeps the session that it holds") {
    REQUIRE(sodium_init() >= 0);
    SessionTable table(2);
    const Session* session = publish(table, 7);
    std::latch holding(1);
    std::latch churned(1);
    PlayerId held_player{};
    std::jthread broadcast([&] {
        const SessionTable::Reader reader(table);
        const Session* held = reader.find(0);
        holding.count_down();
        churned.wait();
        held_player = held->player();
    });
    holding.wait();
    int joins = 0;
    for (; joins < 1000 && session != nullptr; ++joins) {
        table.remove(*session);
        session = publish(table, 100);
    }
    churned.count_down();
    broadcast.join();
    CHECK(joins == 1000);
    CHECK(held_player == PlayerId{7});
}

TEST_CASE("threads seal for sessions that come and go") {
    REQUIRE(sodium_init() >= 0);
    constexpr uint32_t slots = 8;
    SessionTable table(slots);
    std::atomic<uint64_t> sealed = 0;
    std::atomic<uint64_t> damaged = 0;
    const auto broadcast = [&](const std::stop_token& stop, uint32_t first_slot) {
        std::array<uint8_t, 64> packet{};
        while (!stop.stop_requested()) {
            const SessionTable::Editor editor(table);
            for (uint32_t slot = first_slot; slot < table.slot_end(); slot += 2) {
                if (Session* session = editor.find(slot)) {
                    const bool sound = session->seal(packet, 8).sequence != 0 && is_intact(*session);
                    (sound ? sealed : damaged).fetch_add(1, std::memory_order_relaxed);
                }
            }
        }
    };
    {
        const std::jthread one(broadcast, 0U);
        const std::jthread other(broadcast, 1U);
        for (uint64_t player = 0; player < 5000 || sealed + damaged < 20'000; ++player) {
            if (const Session* old = table.at(player % slots)) {
                table.remove(*old);
            }
            publish(table, player);
        }
    }
    CHECK(damaged == 0);
}
