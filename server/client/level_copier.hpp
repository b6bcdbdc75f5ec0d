#pragma once

#include "lpl/client.h"
#include "plugin_host/adapter/picture_level.hpp"

#include <map>

namespace lpl {

/// Copies the tiles that one client holds, since the client may drop a tile while an adapter reads it. Each
/// is copied once, and shared by all pictures.
class LevelCopier {
public:
    /// Until the server has named its level, the copy has no ground and no tiles.
    [[nodiscard]] std::shared_ptr<const lpl_picture_level> copy(const lpl_client* client);

private:
    struct Copies {
        std::map<uint64_t, std::shared_ptr<const lpl_tile>> by_hash;
        /// By z, and then by x.
        std::vector<const lpl_tile*> by_place;
    };

    uint64_t revision_ = 0;
    std::shared_ptr<const Copies> copies_ = std::make_shared<const Copies>();
    std::shared_ptr<const PictureLevel> level_;
};

} // namespace lpl
