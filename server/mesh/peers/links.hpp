#pragma once

#include "core/bytes.hpp"
#include "core/function_ref.hpp"
#include "core/host/clock.hpp"
#include "mesh/settings.hpp"

#include <memory>

namespace lpl {

/// Carries messages between nodes, whole and in order. Whatever arrives is from a holder of the mesh's key.
class Links {
public:
    static constexpr size_t max_message_bytes = size_t{1} << 30;
    /// A node is never more than a round ahead of another, so a link that breaks need repeat no more.
    static constexpr size_t repeated_messages = 2;

    virtual ~Links() = default;

    /// Ends every link but those to `peers`.
    virtual void keep_only(std::span<const Address> peers) = 0;
    /// Never waits. A message that is not `vital` is dropped unless the link is up and idle.
    virtual void send(const Address& to, Bytes message, bool vital) = 0;
    /// Moves bytes both ways, and waits until something happens. False if the deadline came first.
    virtual bool poll(uint64_t deadline_ns, FunctionRef<void(Bytes&&)> take) = 0;
    /// The links that are up have nothing more to write.
    [[nodiscard]] virtual bool is_flushed() const = 0;
    [[nodiscard]] virtual Address local_address() const = 0;
};

/// One TCP connection each way between two nodes. docs/mesh.md has the handshake.
[[nodiscard]] Result<std::unique_ptr<Links>> open_tcp_links(const Address& listen, const MeshKey& key,
                                                            const Clock& clock);

} // namespace lpl
