#include "core/maths/random.hpp"
#include "replication/listener_grid.hpp"
#include "support/bodies.hpp"

#include <catch2/catch.hpp>

#include <vector>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("the grid finds each listener who has a place within their own radius, once") {
    const WideVec3 centre = GENERATE(point(0, 0, 0), point(15'990'000, 0, -15'990'000));
    Random random(1);
    const auto around = [&](int range_m) {
        const auto range = static_cast<int32_t>(metres(range_m));
        return centre + WideVec3{random.between(-range, range), random.between(0, range / 8),
                                 random.between(-range, range)};
    };
    ListenerGrid grid;
    int wrong = 0;
    int heard = 0;
    for (const uint32_t count : {300U, 0U, 40U}) {
        std::vector<ListenerGrid::Listener> listeners;
        for (uint32_t index = 0; index < count; ++index) {
            constexpr int radii_m[] = {1, 32, 32, 33, 300, 4096};
            const auto radius = static_cast<int32_t>(metres(radii_m[index % 6]));
            // Some share their buckets with listeners who are far away.
            listeners.push_back({around(100) + point(index % 7 == 0 ? 2048 : 0, 0, 0), radius, index});
        }
        grid.build(listeners);
        std::vector<WideVec3> places;
        for (const ListenerGrid::Listener& listener : listeners) {
            places.push_back(listener.place + WideVec3{listener.radius, 0, 0});
            places.push_back(listener.place - WideVec3{0, 0, listener.radius + listener.index % 2});
        }
        places.push_back(around(100));
        for (const WideVec3 place : places) {
            std::vector<int> visits(count);
            grid.for_each_hearing(place, [&](uint32_t index) { ++visits.at(index); });
            for (const ListenerGrid::Listener& listener : listeners) {
                wrong += visits[listener.index] != (within(listener.place, place, listener.radius) ? 1 : 0);
                heard += visits[listener.index];
            }
        }
    }
    CHECK(wrong == 0);
    CHECK(heard > 1000);
}
