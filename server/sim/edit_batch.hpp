#pragma once

#include "core/check.hpp"
#include "world/world.hpp"

namespace lpl {

/// Gives one system's edits to the world, and flushes whenever they fill the queue, so that none is refused.
class EditBatch {
public:
    EditBatch(World& world, SystemId system, Tick tick) : world_(world), system_(system), tick_(tick) {}
    EditBatch(const EditBatch&) = delete;
    EditBatch& operator=(const EditBatch&) = delete;
    ~EditBatch() { LPL_ASSERT(!has_edits() || !world_.has_commands()); }

    void push(EntityId target, const Edit& edit) {
        world_.commands(world_.pool().current_worker()).push({system_, 0}, target, edit);
        if (++pushed_ % world_.settings().max_commands == 0) {
            flush();
        }
    }
    /// Whether push() has been called. If so, the caller must end with a flush().
    [[nodiscard]] bool has_edits() const { return pushed_ != 0; }
    void flush() { world_.flush(tick_); }

private:
    World& world_;
    SystemId system_;
    Tick tick_;
    size_t pushed_ = 0;
};

} // namespace lpl
