#pragma once

// Holds the loaded plugins against the schema of a saved world. docs/storage.md has the rules.

#include "daemon/config/settings_reader.hpp"
#include "store/records/records.hpp"

namespace lpl {

/// Refuses plugins that would lose values of a world that ran under `stored`. Otherwise it logs what changes,
/// and gives the settings that world's storage keys, which rules_of() then has too.
[[nodiscard]] Result<> adopt_schema(LoadedSettings& loaded, const Rules& stored, const StoreLog& log);
/// The same with the latest readable rules of a single daemon's store. It leaves damage for recover() to
/// report.
[[nodiscard]] Result<> adopt_schema(LoadedSettings& loaded, Store& store, const StoreLog& log);

/// For `check`: fails if a start would refuse the saved world for its rules or its size. It passes a store
/// that it cannot read, and logs that.
[[nodiscard]] Result<> check_saved_world(LoadedSettings& loaded, const StoreLog& log);

} // namespace lpl
