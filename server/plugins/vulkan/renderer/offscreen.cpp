#include "vulkan/renderer/offscreen.hpp"

#include "vulkan/renderer/scene_pass.hpp"

#include <cstring>

namespace lpl::vulkan {
namespace {

constexpr VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
constexpr VkImageLayout copied_layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;

class Offscreen final : public Renderer {
public:
    explicit Offscreen(std::unique_ptr<Device> device) : device_(std::move(device)), pass_(*device_) {}

    Result<> create() { return pass_.create(format, copied_layout); }

    Result<> draw(const Stage& stage, Image& image) override {
        image.resize(stage.lens.width, stage.lens.height);
        const size_t bytes = image.pixels.size() * sizeof(Pixel);
        if (const VkExtent2D size{image.width, image.height};
            size.width != size_.width || size.height != size_.height) {
            size_ = {};
            LPL_TRY(colour_.create(*device_, size, format,
                                   VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT));
            LPL_TRY(copy_.create(*device_, bytes, VK_BUFFER_USAGE_TRANSFER_DST_BIT, Buffer::Place::host));
            LPL_TRY(pass_.set_targets({colour_.view.address(), 1}, size));
            size_ = size;
        }
        LPL_TRY(pass_.prepare(stage));
        LPL_TRY(device_->run([&](VkCommandBuffer commands) { record(commands, stage); }));
        std::memcpy(image.pixels.data(), copy_.mapped, bytes);
        return {};
    }

private:
    void record(VkCommandBuffer commands, const Stage& stage) const {
        pass_.record(commands, stage, 0);
        vkCmdEndRenderPass(commands);
        const VkBufferImageCopy all{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                    .imageExtent = {size_.width, size_.height, 1}};
        vkCmdCopyImageToBuffer(commands, colour_.handle, copied_layout, copy_.handle, 1, &all);
        make_visible(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                     VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    }

    std::unique_ptr<Device> device_;
    VkExtent2D size_{};
    DeviceImage colour_;
    Buffer copy_;
    ScenePass pass_;
};

} // namespace

Result<std::unique_ptr<Renderer>> open_offscreen(const DeviceSettings& settings) {
    Result<std::unique_ptr<Device>> device = Device::open(settings);
    if (!device) {
        return std::unexpected(device.error());
    }
    auto offscreen = std::make_unique<Offscreen>(std::move(*device));
    LPL_TRY(offscreen->create());
    return offscreen;
}

} // namespace lpl::vulkan
