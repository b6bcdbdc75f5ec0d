#pragma once

#include "level/level.hpp"
#include "lpl/plugin/adapter.h"

namespace lpl {

/// What lies behind an lpl_picture_level. It never changes, so pictures and threads share it.
class PictureLevel : public lpl_picture_level {
public:
    /// Nothing of the level is copied.
    explicit PictureLevel(const std::shared_ptr<const Level>& level);
    /// `tiles` go by z and then by x, lie within `bounds`, and last as long as `owner`.
    PictureLevel(std::optional<double> ground_m, uint64_t tiles_hash, std::span<const lpl_tile* const> tiles,
                 const Box& bounds, std::shared_ptr<const void> owner);

    [[nodiscard]] bool shows(const Level& level) const { return owner_.get() == &level; }

private:
    using Tiles = std::span<const lpl_tile* const>;

    /// The first tile whose lower corner is not before this place, in metres.
    [[nodiscard]] Tiles::iterator first_from(double x, double z) const;
    [[nodiscard]] size_t find(double x, double z, double radius, std::span<lpl_picture_tile> found) const;

    Tiles tiles_;
    std::shared_ptr<const void> owner_;
};

} // namespace lpl
