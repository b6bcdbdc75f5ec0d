#pragma once

#include "core/containers/scratch.hpp"
#include "physics/stages/chain.hpp"

namespace lpl {

/// Runs the stage of stages/chain.hpp for one set of bodies, on only those chains that need it.
class ChainSolver {
public:
    /// Call between the iterations and the support pass.
    void solve(std::span<SolverBody> bodies, std::span<const Contact> contacts, const StepParams& params);

    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(chained_, nodes_, links_, reached_, strained_);
    }

private:
    void reach(uint32_t link);
    void spread_along_chains();

    /// Indices of contacts.
    Scratch<uint32_t> chained_;
    Scratch<ChainNode> nodes_;
    Scratch<ChainLink> links_;
    /// By link: whether it is in `strained_`.
    Scratch<uint8_t> reached_;
    /// The links of each chain that has a strained one.
    Scratch<uint32_t> strained_;
};

} // namespace lpl
