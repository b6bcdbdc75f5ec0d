#pragma once

#include "jobs/worker_pool.hpp"
#include "spectator/renderers/geometry.hpp"

namespace lpl::spectator {

/// Gives the same image on any number of threads.
class Rasteriser final : public Renderer {
public:
    explicit Rasteriser(unsigned threads);

    /// Where someone looks, from 0 to 1 across the image and down it. Tiles that are over a quarter of the
    /// image's height from there get one sample for 4 pixels, and those over a half, one for 16.
    std::optional<vec2> gaze;

    [[nodiscard]] Result<> draw(const Stage& stage, Image& image) override;

private:
    struct Workspace {
        Tile tile;
        /// For each of the tile's surfaces that is a body's.
        std::vector<const Polygon*> polygons;
        std::vector<std::optional<FacetDetail>> details;
    };

    void outline(const Stage& stage, size_t slice);
    static void add_details(const Stage& stage, Workspace& workspace);

    WorkerPool workers_;
    std::vector<Geometry> slices_;
    std::vector<Workspace> workspaces_;
};

} // namespace lpl::spectator
