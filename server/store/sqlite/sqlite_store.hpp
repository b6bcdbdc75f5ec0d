#pragma once

#include "store/store.hpp"

#include <memory>

namespace lpl {

enum class Access : uint8_t {
    read,   ///< It sees the file as it is now, whatever a daemon writes later.
    write,  ///< The file must hold a store. The caller sees to it that there is no other writer.
    create, ///< The file must be empty. Nothing is durable until it has been closed and synced.
};

/// Refuses a file that is no store, or is of a newer format, and leaves it as it is. `new_format` is that of
/// a store that is created. `damaged` is set to whether it failed on damage to the file.
[[nodiscard]] Result<std::unique_ptr<Store>> open_sqlite(const std::string& path, Access access,
                                                         const StoreLog& log = {},
                                                         uint32_t new_format = store_format,
                                                         bool* damaged = nullptr);

} // namespace lpl
