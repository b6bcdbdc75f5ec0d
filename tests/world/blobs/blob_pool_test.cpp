#include "core/maths/random.hpp"
#include "support/allocation_count.hpp"
#include "world/blobs/blob_pool.hpp"

#include <catch2/catch.hpp>

#include <memory>
#include <set>

using namespace lpl;

namespace {

Bytes copy_of(ByteView bytes) {
    return {bytes.begin(), bytes.end()};
}

} // namespace

TEST_CASE("a blob's digest is SipHash-2-4 with a key of zeros, since stored hashes depend on it") {
    const Bytes counting{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    CHECK(BlobPool::digest_of(counting) == 0xca6dc49af65ed7U);
    CHECK(BlobPool().intern({}) == 0);
}

TEST_CASE("values with one digest keep their own bytes, in whichever order they reach a pool") {
    const Bytes one{1};
    const Bytes other{2};
    BlobPool first;
    BlobPool second;
    const BlobId a = first.intern(one, 77);
    const BlobId b = first.intern(other, 77);
    const BlobId taken = second.intern(other, 77);
    CHECK((a != b && taken == a && blob_digest(a) == blob_digest(b)));
    CHECK(copy_of(second.get(second.adopt(first, a))) == one);
    CHECK(second.adopt(first, b) == taken);
    first.release(a);
    CHECK(first.intern(other, 77) == b);
}

TEST_CASE("an adopted blob outlives the pool that made it") {
    BlobPool copy;
    auto world = std::make_unique<BlobPool>();
    const BlobId id = copy.adopt(*world, world->patch(world->intern(Bytes{1}), 3, Bytes{4}));
    world->sweep();
    world.reset();
    CHECK(copy_of(copy.get(id)) == Bytes{1, 0, 0, 4});
}

TEST_CASE("a pool keeps exactly what is marked, through releases and sweeps of crowded digests") {
    Random random(5);
    BlobPool pool;
    std::vector<std::pair<BlobId, Bytes>> cells(200);
    for (int step = 1; step <= 20'000; ++step) {
        auto& cell = cells[random.below(200)];
        const uint32_t number = random.below(600);
        cell.second.assign(number % 50 + 1, static_cast<uint8_t>(number / 50));
        const BlobId before = std::exchange(cell.first, pool.intern(cell.second, number / 4 * 7 + 1));
        if (random.below(2) == 0) {
            pool.release(before);
        }
        if (step % 500 == 0) {
            std::set<BlobId> held;
            for (const auto& each : cells) {
                pool.mark(each.first);
                held.insert(each.first);
            }
            pool.sweep();
            held.erase(0);
            REQUIRE(pool.size() == held.size());
            REQUIRE(std::ranges::all_of(
                cells, [&](const auto& each) { return copy_of(pool.get(each.first)) == each.second; }));
        }
    }
}

TEST_CASE("a value that keeps changing allocates nothing, though a copy of it is always held") {
    BlobPool pool;
    BlobPool copy;
    Bytes value(5000);
    const auto run = [&](uint32_t first) {
        for (uint32_t step = first; step < first + 1000; ++step) {
            std::memcpy(value.data(), &step, sizeof step);
            const BlobId id = pool.intern(value);
            if (pool.wants_sweep()) {
                pool.mark(id);
                pool.sweep();
            }
            copy.clear();
            copy.adopt(pool, id);
        }
    };
    run(0);
    const uint64_t before = test::allocation_count();
    run(1000);
    const uint64_t after = test::allocation_count();
    CHECK(after == before);
}
