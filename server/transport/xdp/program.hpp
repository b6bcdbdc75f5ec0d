#pragma once

#include "core/host/descriptor.hpp"
#include "transport/options.hpp"
#include "transport/xdp/interface.hpp"

#include <memory>

struct bpf_object;

namespace lpl::xdp {

/// bpf/steer.bpf.c in the kernel. It is attached through a link, so it goes away with this object or with the
/// process. Errors have the remedy.
class Program {
public:
    [[nodiscard]] static Result<Program> load(const Interface& interface, uint16_t port,
                                              const XdpOptions& options, uint64_t secret);

    /// Until a queue has a socket, its packets go to the stack.
    [[nodiscard]] Result<> attach(const Interface& interface, XdpMode mode);
    [[nodiscard]] Result<> steer(uint32_t queue, int socket);

    /// Whether the driver runs it, before the kernel has made a socket buffer.
    [[nodiscard]] bool is_native() const { return native_; }
    [[nodiscard]] lpl_steer_drops drops() const;

private:
    struct Close {
        void operator()(bpf_object* object) const;
    };

    Program() = default;

    std::unique_ptr<bpf_object, Close> object_;
    // The object owns these three.
    int program_ = -1;
    int queues_ = -1;
    int drops_ = -1;
    Descriptor link_;
    bool native_ = false;
    mutable std::vector<lpl_steer_drops> drops_by_cpu_;
};

} // namespace lpl::xdp
