#pragma once

#include "plugin_host/setup/declarations.hpp"

namespace lpl {

/// A system with its names looked up.
struct SystemPlan {
    /// What the system may do with a field.
    struct Use {
        bool reads = false;
        bool writes = false;
        /// Counts the fields that it uses from 0.
        uint16_t slot = 0;
    };

    const DeclaredSystem* declared = nullptr;
    /// The presence of each component that an entity must have.
    std::vector<Column<uint8_t>> required{};
    /// By a field's handle.
    std::vector<Use> uses{};
    uint16_t slot_count = 0;
};

/// In the order in which they run, within each phase. An error names the plugin.
[[nodiscard]] Result<std::vector<SystemPlan>> plan_systems(const Declarations& declarations);

} // namespace lpl
