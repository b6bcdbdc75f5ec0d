#pragma once

#include "mesh/node/node.hpp"
#include "tick/driver.hpp"

namespace lpl {

/// Steps one node's part of a world, in lockstep with the other nodes: each offers its own clients' frame,
/// and all step with the merge of those.
class MeshDriver final : public TickDriver {
public:
    /// Rollback must be off. Where `services.work_ns` is empty, the driver measures the ticks.
    MeshDriver(const TickContext& context, const MeshSettings& settings, Configuration configuration,
               NodeServices services);

    [[nodiscard]] Node& node() { return node_; }

    void receive() override;
    [[nodiscard]] Advance advance() override;
    void release(EffectSink sink) override { node_.release(sink); }
    void end_tick(uint64_t duration_ns) override;

    /// See Node::stop().
    void settle() override { node_.stop(); }
    [[nodiscard]] bool is_settling() const override { return !node_.ended(); }
    [[nodiscard]] bool has_peers() const override { return true; }
    [[nodiscard]] Result<> check_editable() const override;
    [[nodiscard]] Result<EntityId> spawned(size_t index) const override;

private:
    TickContext context_;
    Node node_;
    /// When the transport was last read.
    uint64_t received_ns_ = 0;
};

} // namespace lpl
