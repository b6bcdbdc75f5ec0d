#include "vulkan/renderer/device_assets.hpp"

#include <cstring>

namespace lpl::vulkan {

Result<> SetLayout::create(const Device& device, VkDescriptorType of_type) {
    type = of_type;
    const VkDescriptorSetLayoutBinding binding{.descriptorType = type,
                                               .descriptorCount = 1,
                                               .stageFlags =
                                                   VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT};
    const VkDescriptorSetLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = 1,
                                               .pBindings = &binding};
    return checked(vkCreateDescriptorSetLayout(device, &info, nullptr, handle.put(device)),
                   "vkCreateDescriptorSetLayout");
}

Result<> Binding::create(const Device& device, const SetLayout& layout, const VkDescriptorImageInfo* image,
                         const VkDescriptorBufferInfo* buffer) {
    LPL_TRY(make_pool(device, layout.type, pool));
    const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = pool,
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = layout.handle.address()};
    LPL_TRY(vkAllocateDescriptorSets(device, &info, &set));
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .descriptorCount = 1,
                                     .descriptorType = layout.type,
                                     .pImageInfo = image,
                                     .pBufferInfo = buffer};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    return {};
}

Result<> make_pool(const Device& device, VkDescriptorType type,
                   Owned<VkDescriptorPool, vkDestroyDescriptorPool>& pool) {
    const VkDescriptorPoolSize size{type, 1};
    const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = 1,
                                          .poolSizeCount = 1,
                                          .pPoolSizes = &size};
    return checked(vkCreateDescriptorPool(device, &info, nullptr, pool.put(device)),
                   "vkCreateDescriptorPool");
}

Result<> DeviceMesh::upload(Device& device, const Mesh& mesh) {
    std::vector<Vertex> corners(mesh.corners.size());
    std::vector<uint32_t> order;
    for (const Mesh::Face& face : mesh.faces) {
        for (uint32_t corner = 0; corner < face.corner_count(); ++corner) {
            const uint32_t index = face.first_corner + corner;
            corners[index] = {mesh.positions[face.positions[corner]], mesh.corners[index].normal,
                              mesh.corners[index].uv};
            if (corner >= 2) {
                order.insert(order.end(), {face.first_corner, index - 1, index});
            }
        }
    }
    LPL_TRY(vertices.upload(device, std::as_bytes(std::span(corners)), VK_BUFFER_USAGE_VERTEX_BUFFER_BIT));
    return indices.upload(device, std::as_bytes(std::span(order)), VK_BUFFER_USAGE_INDEX_BUFFER_BIT);
}

Result<> DeviceTexture::upload(Device& device, const Texture& texture, const SetLayout& layout) {
    const std::vector<Image>& levels = texture.levels();
    const auto level_count = static_cast<uint32_t>(levels.size());
    std::vector<VkBufferImageCopy> copies;
    size_t bytes = 0;
    for (uint32_t level = 0; level < level_count; ++level) {
        copies.push_back({.bufferOffset = bytes,
                          .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, 1},
                          .imageExtent = {levels[level].width, levels[level].height, 1}});
        bytes += levels[level].pixels.size() * sizeof(Pixel);
    }
    Buffer staging;
    LPL_TRY(staging.create(device, bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Buffer::Place::host));
    for (uint32_t level = 0; level < level_count; ++level) {
        std::memcpy(staging.mapped + copies[level].bufferOffset, levels[level].pixels.data(),
                    levels[level].pixels.size() * sizeof(Pixel));
    }
    LPL_TRY(image.create(device, {levels[0].width, levels[0].height}, VK_FORMAT_R8G8B8A8_SRGB,
                         VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT, level_count));
    const Result<> copied = device.run([&](VkCommandBuffer commands) {
        VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .newLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = image.handle,
                                     .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, level_count, 0, 1}};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
                             0, nullptr, 0, nullptr, 1, &barrier);
        vkCmdCopyBufferToImage(commands, staging.handle, image.handle, barrier.newLayout, level_count,
                               copies.data());
        barrier.srcAccessMask = std::exchange(barrier.dstAccessMask, VK_ACCESS_SHADER_READ_BIT);
        barrier.oldLayout = std::exchange(barrier.newLayout, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT,
                             0, 0, nullptr, 0, nullptr, 1, &barrier);
    });
    LPL_TRY(copied);
    const VkSamplerCreateInfo filter{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                     .magFilter = VK_FILTER_LINEAR,
                                     .minFilter = VK_FILTER_LINEAR,
                                     .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
                                     .maxLod = VK_LOD_CLAMP_NONE};
    LPL_TRY(vkCreateSampler(device, &filter, nullptr, sampler.put(device)));
    const VkDescriptorImageInfo bound{sampler, image.view, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    return binding.create(device, layout, &bound, nullptr);
}

} // namespace lpl::vulkan
