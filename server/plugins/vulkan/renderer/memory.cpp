#include "vulkan/renderer/memory.hpp"

#include <cstring>

namespace lpl::vulkan {
namespace {

/// Drivers list their best memory first.
Result<> allocate(const Device& device, const VkMemoryRequirements& needs,
                  std::initializer_list<VkMemoryPropertyFlags> choices,
                  Owned<VkDeviceMemory, vkFreeMemory>& memory) {
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(device.physical, &all);
    for (const VkMemoryPropertyFlags wanted : choices) {
        for (uint32_t type = 0; type < all.memoryTypeCount; ++type) {
            if ((needs.memoryTypeBits >> type & 1) != 0 &&
                (all.memoryTypes[type].propertyFlags & wanted) == wanted) {
                const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                                .allocationSize = needs.size,
                                                .memoryTypeIndex = type};
                return checked(vkAllocateMemory(device, &info, nullptr, memory.put(device)),
                               "vkAllocateMemory");
            }
        }
    }
    return fail("{} has no memory of the kind that is needed", device.name);
}

} // namespace

Result<> Buffer::create(const Device& device, size_t bytes, VkBufferUsageFlags usage, Place place) {
    constexpr VkMemoryPropertyFlags shared =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    size = 0;
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage};
    LPL_TRY(vkCreateBuffer(device, &info, nullptr, handle.put(device)));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, handle, &needs);
    LPL_TRY(place == Place::host
                ? allocate(device, needs, {shared | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, shared}, memory)
                : allocate(device, needs, {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}, memory));
    LPL_TRY(vkBindBufferMemory(device, handle, memory, 0));
    void* start = nullptr;
    if (place == Place::host) {
        LPL_TRY(vkMapMemory(device, memory, 0, bytes, 0, &start));
    }
    mapped = static_cast<std::byte*>(start);
    size = bytes;
    return {};
}

Result<> Buffer::upload(Device& device, std::span<const std::byte> bytes, VkBufferUsageFlags usage) {
    Buffer staging;
    LPL_TRY(staging.create(device, bytes.size(), VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Place::host));
    std::memcpy(staging.mapped, bytes.data(), bytes.size());
    LPL_TRY(create(device, bytes.size(), usage | VK_BUFFER_USAGE_TRANSFER_DST_BIT, Place::device));
    return device.run([&](VkCommandBuffer commands) {
        const VkBufferCopy all{.size = bytes.size()};
        vkCmdCopyBuffer(commands, staging.handle, handle, 1, &all);
        make_visible(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                     VK_PIPELINE_STAGE_VERTEX_INPUT_BIT,
                     VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT | VK_ACCESS_INDEX_READ_BIT);
    });
}

Result<> DeviceImage::create(const Device& device, VkExtent2D size, VkFormat format, VkImageUsageFlags usage,
                             uint32_t levels) {
    view.reset();
    const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 .imageType = VK_IMAGE_TYPE_2D,
                                 .format = format,
                                 .extent = {size.width, size.height, 1},
                                 .mipLevels = levels,
                                 .arrayLayers = 1,
                                 .samples = VK_SAMPLE_COUNT_1_BIT,
                                 .usage = usage};
    LPL_TRY(vkCreateImage(device, &info, nullptr, handle.put(device)));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, handle, &needs);
    LPL_TRY(allocate(device, needs, {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}, memory));
    LPL_TRY(vkBindImageMemory(device, handle, memory, 0));
    const bool is_depth = (usage & VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT) != 0;
    return make_view(device, handle, format, is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT,
                     view);
}

Result<> make_view(const Device& device, VkImage image, VkFormat format, VkImageAspectFlags aspect,
                   Owned<VkImageView, vkDestroyImageView>& view) {
    const VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                     .image = image,
                                     .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                     .format = format,
                                     .subresourceRange = {aspect, 0, VK_REMAINING_MIP_LEVELS, 0, 1}};
    return checked(vkCreateImageView(device, &info, nullptr, view.put(device)), "vkCreateImageView");
}

void make_visible(VkCommandBuffer commands, VkPipelineStageFlags writer, VkAccessFlags written,
                  VkPipelineStageFlags reader, VkAccessFlags read) {
    const VkMemoryBarrier barrier{
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = written, .dstAccessMask = read};
    vkCmdPipelineBarrier(commands, writer, reader, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

} // namespace lpl::vulkan
