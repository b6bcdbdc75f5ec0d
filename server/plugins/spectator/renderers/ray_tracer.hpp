#pragma once

#include "jobs/worker_pool.hpp"
#include "spectator/renderers/tile.hpp"

#include <functional>

namespace lpl::spectator {

/// For stills. All casts a soft shadow on all else, and keeps ambient light from what is near it.
class RayTracer final : public Renderer {
public:
    /// A drawing fails once `gives_up`, which any of the threads may ask, says so.
    explicit RayTracer(
        unsigned threads, std::function<bool()> gives_up = [] { return false; })
        : workers_(threads), gives_up_(std::move(gives_up)) {}

    [[nodiscard]] Result<> draw(const Stage& stage, Image& image) override;

private:
    WorkerPool workers_;
    std::function<bool()> gives_up_;
};

} // namespace lpl::spectator
