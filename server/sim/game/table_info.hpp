#pragma once

#include "world/chunks/schema.hpp"

namespace lpl {

/// How a game has declared a table.
struct TableInfo {
    /// What clients call it: "plugin.name".
    std::string name{};
    Visibility visibility = Visibility::server;
    /// The longest value. 0 for a table of numbers; the values of any other table are BlobIds.
    uint32_t max_bytes = 0;
};

} // namespace lpl
