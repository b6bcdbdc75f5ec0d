#include "core/host/descriptor.hpp"
#include "mesh/simulated_mesh.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>

using namespace lpl;
using namespace lpl::test;

namespace {

struct LinkPair {
    std::unique_ptr<Links> open(const MeshKey& key, const std::string& address = "127.0.0.1:0") {
        return open_tcp_links(parse_address(address).value(), key, clock).value();
    }

    /// Until that many have come, or for this long.
    void pump(size_t count, uint64_t timeout_ms = 30'000) {
        for (const uint64_t end_ns = clock.now_ns() + timeout_ms * ns_per_ms;
             got.size() < count && clock.now_ns() < end_ns;) {
            sender->poll(0, [](const Bytes&) { FAIL("a message has come back"); });
            receiver->poll(clock.now_ns() + ns_per_ms,
                           [&](Bytes message) { got.push_back(std::move(message)); });
        }
    }

    LinuxClock clock;
    std::unique_ptr<Links> sender = open({1});
    std::unique_ptr<Links> receiver = open({1});
    std::vector<Bytes> got;
};

} // namespace

TEST_CASE_METHOD(LinkPair, "a link carries messages whole, and repeats the last two when it has broken") {
    const Address to = receiver->local_address();
    const std::vector<Bytes> sent{{1}, Bytes(5 << 20, 2), {3, 3}};
    for (size_t index = 0; index < sent.size(); ++index) {
        sender->send(to, sent[index], true);
        pump(index + 1);
    }
    CHECK((got == sent));
    CHECK(sender->is_flushed());

    receiver.reset();
    receiver = open({1}, to_string(to));
    got.clear();
    pump(2);
    CHECK((got == std::vector{sent[1], sent[2]}));
}

TEST_CASE_METHOD(LinkPair,
                 "nothing gets through a link without the key, and silent strangers keep nobody out") {
    const Address to = receiver->local_address();
    sender = open({2});
    sender->send(to, {1}, true);
    pump(1, 200);
    CHECK(got.empty());

    std::vector<Descriptor> strangers;
    const sockaddr_in name{AF_INET, htons(to.port), {htonl(INADDR_LOOPBACK)}, {}};
    for (int count = 0; count < 300; ++count) {
        const int stranger = strangers.emplace_back(socket(AF_INET, SOCK_STREAM, 0)).get();
        REQUIRE(connect(stranger, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0);
        const Bytes noise(static_cast<size_t>(count % 3) * 50, 0xff);
        REQUIRE(write(stranger, noise.data(), noise.size()) >= 0);
        receiver->poll(0, [](const Bytes&) { FAIL("noise has passed for a message"); });
    }
    sender = open({1});
    sender->send(to, {7}, true);
    pump(1);
    CHECK(got == std::vector<Bytes>{{7}});
}

TEST_CASE("a partition map survives its text, and no damage to that gives one with a gap") {
    const Address address = parse_address("[2001:db8::1]:7877").value();
    const PartitionMap partition_map{
        {UINT64_MAX, 5},
        9,
        true,
        {{NodeId{UINT64_MAX}, "a\"", address, 0}, {NodeId{2}, "b", address, key_bound}}};
    const std::string text = to_text(partition_map);
    const PartitionMap read = read_partition_map(text, 9).value();
    CHECK((read.fence == partition_map.fence && read.members == partition_map.members && read.placed));

    Random random(1);
    for (int attempt = 0; attempt < 3000; ++attempt) {
        std::string damaged = text;
        damaged[random.below(static_cast<uint32_t>(text.size()))] = "019\"{}[],:x\xff"[random.below(12)];
        if (const auto odd = read_partition_map(damaged, 9)) {
            REQUIRE(odd->owner_of(0) < odd->members.size());
        }
        REQUIRE(!read_registration(damaged));
    }
}

TEST_CASE("a tick message that is cut short anywhere is refused") {
    const Bytes part{1, 2, 3};
    Bytes bytes;
    ByteWriter out(bytes);
    write_tick_message(out, {.status = {.tick = 4}, .frame = part, .border = part});
    CHECK(read_tick_message(bytes).value().border.size() == 3);
    for (size_t size = 0; size < bytes.size(); ++size) {
        REQUIRE(!read_tick_message(ByteView(bytes).first(size)));
    }
}
