#pragma once

#include "vulkan/renderer/device.hpp"

namespace lpl::vulkan {

struct Buffer {
    enum class Place : uint8_t { device, host };

    /// In place of what it had, which no work may be using.
    [[nodiscard]] Result<> create(const Device& device, size_t bytes, VkBufferUsageFlags usage, Place place);
    /// On the device, where work can read it as vertices or indices.
    [[nodiscard]] Result<> upload(Device& device, std::span<const std::byte> bytes, VkBufferUsageFlags usage);

    Owned<VkDeviceMemory, vkFreeMemory> memory;
    Owned<VkBuffer, vkDestroyBuffer> handle;
    size_t size = 0;
    /// The memory of a buffer on the host. It needs no flushing.
    std::byte* mapped = nullptr;
};

struct DeviceImage {
    /// Replaces the image that it had, which no work may be using.
    [[nodiscard]] Result<> create(const Device& device, VkExtent2D size, VkFormat format,
                                  VkImageUsageFlags usage, uint32_t levels = 1);

    Owned<VkDeviceMemory, vkFreeMemory> memory;
    Owned<VkImage, vkDestroyImage> handle;
    Owned<VkImageView, vkDestroyImageView> view;
};

/// Of all of an image's levels.
[[nodiscard]] Result<> make_view(const Device& device, VkImage image, VkFormat format,
                                 VkImageAspectFlags aspect, Owned<VkImageView, vkDestroyImageView>& view);

/// Has what earlier commands wrote reach later ones, or the host.
void make_visible(VkCommandBuffer commands, VkPipelineStageFlags writer, VkAccessFlags written,
                  VkPipelineStageFlags reader, VkAccessFlags read);

} // namespace lpl::vulkan
