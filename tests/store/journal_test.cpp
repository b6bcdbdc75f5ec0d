#include "sim/frame_codec.hpp"
#include "store/kept_world.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

std::vector<PlayerInput> random_inputs(size_t count, uint64_t seed) {
    Random random(seed);
    std::vector<PlayerInput> inputs(count);
    for (std::byte& byte : std::as_writable_bytes(std::span(inputs))) {
        byte = static_cast<std::byte>(random.below(256));
    }
    return inputs;
}

} // namespace

TEST_CASE("any number of inputs is stored with the nth bytes of all together") {
    for (const size_t count : {1U, 7U, 8U, 9U, 16U, 127U}) {
        Frame frame;
        frame.inputs = random_inputs(count, count);
        // No leaves, no joins, and the number of inputs.
        Bytes expected{0, 0, static_cast<uint8_t>(count)};
        for (size_t byte = 0; byte < sizeof(PlayerInput); ++byte) {
            for (const PlayerInput& input : frame.inputs) {
                expected.push_back(reinterpret_cast<const uint8_t*>(&input)[byte]);
            }
        }
        Bytes stored;
        ByteWriter out(stored);
        write_frame(out, frame);
        stored.resize(expected.size());
        CHECK(stored == expected);
    }
}

TEST_CASE("a crowd's journal is kept in records of less than a second, and recovers the world") {
    const uint32_t sync_ms = GENERATE(50U, 250U);
    const ScratchFolder scratch;
    KeptWorld world(scratch.path("world"));
    world.storage.checkpoint_seconds = 60;
    world.storage.sync_ms = sync_ms;
    REQUIRE(error_of(world.start()) == "");
    const std::vector<PlayerInput> crowd = random_inputs(1500, 1);
    for (Tick tick = 1; tick <= 90; ++tick) {
        Frame frame = busy_frame(1, tick);
        frame.inputs.insert(frame.inputs.end(), crowd.begin(), crowd.end());
        world.step(std::move(frame));
    }
    const Tick durable = world.released;
    world.crash();
    Tick next = 1;
    for (const Listed& record : world.list(RecordKind::journal)) {
        CHECK(record.id.key == next);
        CHECK(record.id.tick - record.id.key < 30);
        next = record.id.tick + 1;
    }
    CHECK(next == durable + 1);
    REQUIRE(error_of(world.start()) == "");
    CHECK(world.tick() == durable);
    CHECK(world.tick() > 60);
    CHECK(world.is_true());
}
