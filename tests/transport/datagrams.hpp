#pragma once

#include "core/function_ref.hpp"
#include "transport/open.hpp"

#include <vector>

namespace lpl::test {

using Bytes = std::vector<uint8_t>;

struct Received {
    Address peer;
    Address local;
    Bytes bytes;
};

[[nodiscard]] Address address(std::string_view text);
/// `ip` has no brackets.
[[nodiscard]] Address address(std::string_view ip, uint16_t port);

/// Bytes that differ for each number.
[[nodiscard]] Bytes numbered(uint32_t number, size_t size);
[[nodiscard]] std::vector<Bytes> numbered_run(uint32_t count, size_t size);

/// Fails the test if that kind does not open.
[[nodiscard]] std::unique_ptr<Transport> open_kind(TransportKind kind, const Address& at,
                                                   const TransportOptions& options = {});

void send_all(Transport& from, const Address& to, const std::vector<Bytes>& payloads,
              const Address& local = {});
void drain(Transport& transport, std::vector<Received>& all, size_t batch_size = 64);
/// Fails the test unless exactly `count` come.
std::vector<Received> expect(Transport& transport, size_t count, size_t batch_size = 64);
[[nodiscard]] bool carry(const std::vector<Received>& received, const std::vector<Bytes>& payloads);

/// The kernel nearly always delivers inside the send, but a busy one may finish it later. False if it never
/// does.
bool wait_until(FunctionRef<bool()> done);

} // namespace lpl::test
