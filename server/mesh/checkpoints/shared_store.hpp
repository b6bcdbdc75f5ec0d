#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/settings.hpp"
#include "store/store.hpp"

#include <memory>

namespace lpl {

/// A store that several nodes use, each through its own one of these. Anyone may read.
class SharedStore : public Store {
public:
    /// From its return on, no write under another fence is taken. It fails for an older epoch of the store's
    /// lineage, and for another lineage while any node that has claimed the present one is connected.
    [[nodiscard]] virtual Result<> claim(Fence fence) = 0;
    /// Writes no more, and stands in the way of no other lineage.
    virtual void release() = 0;
    /// Has a call on another thread fail soon, and all later ones at once.
    virtual void cancel() {}
};

/// It connects when it is first asked, and again after each failure. It makes its tables if they are missing.
[[nodiscard]] std::unique_ptr<SharedStore> open_postgres(const PostgresSettings& settings, std::string world);
/// Empty if libpq takes it and it holds no password. It quotes nothing of it.
[[nodiscard]] std::string_view connection_fault(const std::string& connection);

} // namespace lpl
