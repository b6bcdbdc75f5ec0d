#include "render/assets/assets.hpp"

#include "kit/files.hpp"

namespace lpl::render {
namespace {

constexpr size_t max_file_bytes = size_t{64} << 20;

template <class Asset, class Parse>
std::shared_ptr<const Asset> load(std::weak_ptr<const Asset>& cached, const std::string& path, Parse parse,
                                  const Warn& warn) {
    if (std::shared_ptr<const Asset> held = cached.lock()) {
        return held;
    }
    const Result<std::string> bytes = read_file(path, max_file_bytes);
    if (!bytes) {
        warn(bytes.error() + "; a placeholder is drawn instead");
        return nullptr;
    }
    auto parsed = parse(*bytes);
    if (!parsed) {
        warn(fmt::format("cannot use '{}': {}; a placeholder is drawn instead", path, parsed.error()));
        return nullptr;
    }
    auto made = std::make_shared<const Asset>(std::move(*parsed));
    cached = made;
    return made;
}

} // namespace

std::shared_ptr<const Mesh> Assets::model(const std::string& path) {
    return load(models_[path], path, parse_obj, warn_);
}

std::shared_ptr<const Texture> Assets::texture(const std::string& path) {
    std::shared_ptr<const Texture> loaded = load(textures_[path], path, decode_png, warn_);
    return loaded ? loaded : placeholder();
}

std::shared_ptr<const Texture> Assets::placeholder() {
    std::shared_ptr<const Texture> held = placeholder_.lock();
    if (!held) {
        held = std::make_shared<const Texture>(Texture::placeholder());
        placeholder_ = held;
    }
    return held;
}

} // namespace lpl::render
