#pragma once

#include "render/assets/mesh.hpp"
#include "render/assets/texture.hpp"
#include "vulkan/renderer/memory.hpp"

namespace lpl::vulkan {

using namespace render;

/// The layout of a descriptor set that has one binding.
struct SetLayout {
    [[nodiscard]] Result<> create(const Device& device, VkDescriptorType of_type);

    VkDescriptorType type{};
    Owned<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout> handle;
};

/// Makes a pool for one descriptor set that has one binding.
[[nodiscard]] Result<> make_pool(const Device& device, VkDescriptorType type,
                                 Owned<VkDescriptorPool, vkDestroyDescriptorPool>& pool);

/// A descriptor set with one binding, in a pool of its own. It holds the image or the buffer, as its layout's
/// type says.
struct Binding {
    [[nodiscard]] Result<> create(const Device& device, const SetLayout& layout,
                                  const VkDescriptorImageInfo* image, const VkDescriptorBufferInfo* buffer);

    Owned<VkDescriptorPool, vkDestroyDescriptorPool> pool;
    VkDescriptorSet set = VK_NULL_HANDLE;
};

struct DeviceMesh {
    struct Vertex {
        vec3 position;
        vec3 normal;
        vec2 uv;
    };

    [[nodiscard]] Result<> upload(Device& device, const Mesh& mesh);

    Buffer vertices;
    Buffer indices;
};

struct DeviceTexture {
    [[nodiscard]] Result<> upload(Device& device, const Texture& texture, const SetLayout& layout);

    DeviceImage image;
    Owned<VkSampler, vkDestroySampler> sampler;
    Binding binding;
};

} // namespace lpl::vulkan
