#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/settings.hpp"
#include "store/store.hpp"

#include <memory>

namespace lpl {

/// A store that several nodes use, each through a SharedStore of its own. Any node may read, but only one
/// that has claimed the current fence may write.
class SharedStore : public Store {
public:
    /// From its return on, no write under another fence is taken. It fails for an older epoch of the store's
    /// lineage, and for another lineage while any node that has claimed the present one is connected.
    [[nodiscard]] virtual Result<> claim(Fence fence) = 0;
    /// Gives up the claim: this node writes no more, and no longer keeps another lineage out.
    virtual void release() = 0;
    /// Has a call on another thread fail soon, and all later ones at once.
    virtual void cancel() {}
};

/// The store connects at its first call, and again after each failure. It creates its tables if they are
/// missing.
[[nodiscard]] std::unique_ptr<SharedStore> open_postgres(const PostgresSettings& settings, std::string world);
/// What is wrong with a connection string, or empty if libpq takes it and it holds no password. The text
/// never quotes the string, which may be secret.
[[nodiscard]] std::string_view connection_fault(const std::string& connection);

} // namespace lpl
