#pragma once

#include "kit/link.hpp"
#include "render/assets/mesh.hpp"
#include "render/assets/texture.hpp"

#include <map>

namespace lpl::render {

/// Reads each file once for all who hold it, and frees it when the last lets go.
class Assets {
public:
    explicit Assets(Warn warn) : warn_(std::move(warn)) {}

    /// Null, after a warning, for a file that cannot be used.
    [[nodiscard]] std::shared_ptr<const Mesh> model(const std::string& path);
    /// The placeholder, after a warning, for a file that cannot be used.
    [[nodiscard]] std::shared_ptr<const Texture> texture(const std::string& path);
    [[nodiscard]] std::shared_ptr<const Texture> placeholder();

private:
    Warn warn_;
    std::map<std::string, std::weak_ptr<const Mesh>> models_;
    std::map<std::string, std::weak_ptr<const Texture>> textures_;
    std::weak_ptr<const Texture> placeholder_;
};

} // namespace lpl::render
