#pragma once

#include "system/visitor.hpp"

namespace lpl::test {

/// A player who sends junk as fast as the SDK takes it, and who must get no more into frames than the budget.
class Flooder {
public:
    explicit Flooder(Visitor::Venue& venue) : venue_(venue) {}

    /// With a new connection, which is no way to a new budget.
    void arrive();
    void leave() { client_.reset(); }
    /// Call it once for each of the server's ticks.
    void update();

    /// For a new daemon, which knows nothing of what was spent.
    void reset_budget();
    /// Call it once with each tick's frame.
    void check_budget(const Frame& frame);

private:
    Visitor::Venue& venue_;
    std::unique_ptr<testing::VirtualClient> client_;
    uint64_t since_ns_ = 0;
    uint64_t framed_bytes_ = 0;
};

} // namespace lpl::test
