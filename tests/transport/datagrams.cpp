#include "transport/datagrams.hpp"

#include "core/maths/random.hpp"

#include <catch2/catch.hpp>

#include <unistd.h>

#include <algorithm>

namespace lpl::test {

Address address(std::string_view text) {
    return parse_address(text).value();
}

Address address(std::string_view ip, uint16_t port) {
    return address(ip.contains(':') ? fmt::format("[{}]:{}", ip, port) : fmt::format("{}:{}", ip, port));
}

std::unique_ptr<Transport> open_kind(TransportKind kind, const Address& at, const TransportOptions& options) {
    auto opened = open_transport({&kind, 1}, at, options);
    if (!opened) {
        FAIL(opened.error().message);
    }
    return std::move(opened->transport);
}

Bytes numbered(uint32_t number, size_t size) {
    Bytes bytes(size);
    Random random(number);
    for (uint8_t& byte : bytes) {
        byte = static_cast<uint8_t>(random.next());
    }
    return bytes;
}

std::vector<Bytes> numbered_run(uint32_t count, size_t size) {
    std::vector<Bytes> payloads(count);
    for (uint32_t number = 0; number < count; ++number) {
        payloads[number] = numbered(number, size);
    }
    return payloads;
}

void send_all(Transport& from, const Address& to, const std::vector<Bytes>& payloads, const Address& local) {
    std::vector<Datagram> batch;
    batch.reserve(payloads.size());
    for (const Bytes& payload : payloads) {
        batch.push_back({to, payload, local});
    }
    from.send(batch);
}

bool wait_until(FunctionRef<bool()> done) {
    for (int attempt = 0; attempt < 20'000; ++attempt) {
        if (done()) {
            return true;
        }
        usleep(1000);
    }
    return false;
}

void drain(Transport& transport, std::vector<Received>& all, size_t batch_size) {
    std::vector<Datagram> batch(batch_size);
    while (const size_t count = transport.receive(batch)) {
        for (const Datagram& datagram : std::span(batch).first(count)) {
            all.push_back({datagram.peer, datagram.local, {datagram.bytes.begin(), datagram.bytes.end()}});
        }
    }
}

std::vector<Received> expect(Transport& transport, size_t count, size_t batch_size) {
    std::vector<Received> all;
    wait_until([&] {
        drain(transport, all, batch_size);
        return all.size() >= count;
    });
    REQUIRE(all.size() == count);
    return all;
}

bool carry(const std::vector<Received>& received, const std::vector<Bytes>& payloads) {
    return std::ranges::equal(received, payloads, {}, &Received::bytes);
}

} // namespace lpl::test
