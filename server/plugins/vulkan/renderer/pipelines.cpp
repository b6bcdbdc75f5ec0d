#include "vulkan/renderer/pipelines.hpp"

#include "vulkan/renderer/device_tiles.hpp"

extern "C" {
extern const uint32_t lpl_mesh_vert_spv[], lpl_level_vert_spv[], lpl_body_frag_spv[],
    lpl_background_vert_spv[], lpl_background_frag_spv[];
extern const size_t lpl_mesh_vert_spv_bytes, lpl_level_vert_spv_bytes, lpl_body_frag_spv_bytes,
    lpl_background_vert_spv_bytes, lpl_background_frag_spv_bytes;
}

namespace lpl::vulkan {
namespace {

using Shader = Owned<VkShaderModule, vkDestroyShaderModule>;
using Vertex = DeviceMesh::Vertex;

constexpr VkVertexInputBindingDescription bindings[] = {{0, sizeof(Vertex), VK_VERTEX_INPUT_RATE_VERTEX},
                                                        {1, sizeof(Instance), VK_VERTEX_INPUT_RATE_INSTANCE}};
constexpr VkFormat three_floats = VK_FORMAT_R32G32B32_SFLOAT;
constexpr VkVertexInputAttributeDescription attributes[] = {
    {0, 0, three_floats, offsetof(Vertex, position)},
    {1, 0, three_floats, offsetof(Vertex, normal)},
    {2, 0, VK_FORMAT_R32G32_SFLOAT, offsetof(Vertex, uv)},
    {3, 1, three_floats, offsetof(Instance, axes)},
    {4, 1, three_floats, offsetof(Instance, axes) + sizeof(vec3)},
    {5, 1, three_floats, offsetof(Instance, axes) + 2 * sizeof(vec3)},
    {6, 1, three_floats, offsetof(Instance, centre)},
    {7, 1, three_floats, offsetof(Instance, material.albedo)},
    {8, 1, three_floats, offsetof(Instance, material.metallic)}};

using LevelVertex = DeviceTiles::Vertex;
constexpr VkVertexInputBindingDescription level_bindings[] = {
    {0, sizeof(LevelVertex), VK_VERTEX_INPUT_RATE_VERTEX}};
constexpr VkVertexInputAttributeDescription level_attributes[] = {
    {0, 0, three_floats, offsetof(LevelVertex, position)},
    {1, 0, VK_FORMAT_R16G16B16A16_SNORM, offsetof(LevelVertex, normal)},
    {2, 0, VK_FORMAT_R16G16B16A16_UNORM, offsetof(LevelVertex, albedo)}};

VkPipelineVertexInputStateCreateInfo input_of(std::span<const VkVertexInputBindingDescription> buffers,
                                              std::span<const VkVertexInputAttributeDescription> members) {
    return {.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
            .vertexBindingDescriptionCount = static_cast<uint32_t>(buffers.size()),
            .pVertexBindingDescriptions = buffers.data(),
            .vertexAttributeDescriptionCount = static_cast<uint32_t>(members.size()),
            .pVertexAttributeDescriptions = members.data()};
}

Result<> load(const Device& device, const uint32_t* code, size_t bytes, Shader& shader) {
    const VkShaderModuleCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = code};
    return checked(vkCreateShaderModule(device, &info, nullptr, shader.put(device)), "vkCreateShaderModule");
}

Result<> make_pass(const Device& device, VkFormat colour_format, VkImageLayout final_layout, Pipelines& all) {
    const VkAttachmentDescription attachments[] = {
        {.format = colour_format,
         .samples = VK_SAMPLE_COUNT_1_BIT,
         .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
         .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
         .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
         .finalLayout = final_layout},
        {.format = Pipelines::depth_format,
         .samples = VK_SAMPLE_COUNT_1_BIT,
         .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
         .storeOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
         .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
         .finalLayout = VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL}};
    const VkAttachmentReference colour{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    const VkAttachmentReference depth{1, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL};
    const VkSubpassDescription subpass{
        .colorAttachmentCount = 1, .pColorAttachments = &colour, .pDepthStencilAttachment = &depth};
    constexpr VkPipelineStageFlags drawing = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT |
                                             VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT |
                                             VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT;
    constexpr VkAccessFlags drawn =
        VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT;
    const VkSubpassDependency dependencies[] = {{VK_SUBPASS_EXTERNAL, 0, drawing, drawing, drawn, drawn, 0},
                                                {0, VK_SUBPASS_EXTERNAL, drawing,
                                                 VK_PIPELINE_STAGE_TRANSFER_BIT, drawn,
                                                 VK_ACCESS_TRANSFER_READ_BIT, 0}};
    const VkRenderPassCreateInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                      .attachmentCount = 2,
                                      .pAttachments = attachments,
                                      .subpassCount = 1,
                                      .pSubpasses = &subpass,
                                      .dependencyCount = 2,
                                      .pDependencies = dependencies};
    return checked(vkCreateRenderPass(device, &info, nullptr, all.pass.put(device)), "vkCreateRenderPass");
}

// Only bodies and the level write depth. So shadows, which lie in the ground's plane, are drawn over it with
// no fight.
Result<> make_pipeline(const Device& device, Layer layer, Pipelines& all) {
    const bool is_level = layer == Layer::level;
    const bool is_body = layer == Layer::bodies || layer == Layer::textured_bodies;
    const bool is_solid = is_body || is_level;
    const bool has_mesh = is_body || layer == Layer::shadows;
    Shader vertex;
    Shader fragment;
    LPL_TRY(is_level   ? load(device, lpl_level_vert_spv, lpl_level_vert_spv_bytes, vertex)
            : has_mesh ? load(device, lpl_mesh_vert_spv, lpl_mesh_vert_spv_bytes, vertex)
                       : load(device, lpl_background_vert_spv, lpl_background_vert_spv_bytes, vertex));
    LPL_TRY(is_solid ? load(device, lpl_body_frag_spv, lpl_body_frag_spv_bytes, fragment)
                     : load(device, lpl_background_frag_spv, lpl_background_frag_spv_bytes, fragment));
    const auto number = static_cast<int32_t>(layer);
    const VkSpecializationMapEntry constant{0, 0, sizeof number};
    const VkSpecializationInfo constants{1, &constant, sizeof number, &number};
    const auto stage = [&](VkShaderStageFlagBits kind, const Shader& shader) {
        return VkPipelineShaderStageCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = kind,
                                               .module = shader,
                                               .pName = "main",
                                               .pSpecializationInfo = &constants};
    };
    const VkPipelineShaderStageCreateInfo stages[] = {stage(VK_SHADER_STAGE_VERTEX_BIT, vertex),
                                                      stage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment)};
    const VkPipelineVertexInputStateCreateInfo input = is_level   ? input_of(level_bindings, level_attributes)
                                                       : has_mesh ? input_of(bindings, attributes)
                                                                  : input_of({}, {});
    const VkPipelineInputAssemblyStateCreateInfo assembly{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    const VkPipelineViewportStateCreateInfo viewport{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
        .viewportCount = 1,
        .scissorCount = 1};
    const VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
        .cullMode = has_mesh ? VK_CULL_MODE_BACK_BIT : VK_CULL_MODE_NONE,
        .frontFace = VK_FRONT_FACE_COUNTER_CLOCKWISE,
        .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo samples{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    const VkPipelineDepthStencilStateCreateInfo depth{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
        .depthTestEnable = VK_TRUE,
        .depthWriteEnable = is_solid ? VK_TRUE : VK_FALSE,
        .depthCompareOp = is_solid ? VK_COMPARE_OP_GREATER : VK_COMPARE_OP_GREATER_OR_EQUAL};
    const VkPipelineColorBlendAttachmentState opaque{.colorWriteMask =
                                                         VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT |
                                                         VK_COLOR_COMPONENT_B_BIT | VK_COLOR_COMPONENT_A_BIT};
    const VkPipelineColorBlendStateCreateInfo blend{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .attachmentCount = 1,
        .pAttachments = &opaque};
    const VkDynamicState set_later[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
    const VkPipelineDynamicStateCreateInfo dynamic{.sType =
                                                       VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                                   .dynamicStateCount = 2,
                                                   .pDynamicStates = set_later};
    const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                            .stageCount = 2,
                                            .pStages = stages,
                                            .pVertexInputState = &input,
                                            .pInputAssemblyState = &assembly,
                                            .pViewportState = &viewport,
                                            .pRasterizationState = &raster,
                                            .pMultisampleState = &samples,
                                            .pDepthStencilState = &depth,
                                            .pColorBlendState = &blend,
                                            .pDynamicState = &dynamic,
                                            .layout = all.layout,
                                            .renderPass = all.pass};
    LPL_TRY(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr,
                                      all.of_layer[static_cast<size_t>(layer)].put(device)));
    return {};
}

} // namespace

Result<> Pipelines::create(const Device& device, VkFormat colour_format, VkImageLayout final_layout) {
    VkFormatProperties depth;
    vkGetPhysicalDeviceFormatProperties(device.physical, depth_format, &depth);
    if ((depth.optimalTilingFeatures & VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT) == 0) {
        return fail("{} has no depth buffer of 32-bit floats", device.name);
    }
    LPL_TRY(make_pass(device, colour_format, final_layout, *this));
    LPL_TRY(uniforms.create(device, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER));
    LPL_TRY(texture.create(device, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER));
    LPL_TRY(shadow_map.create(device, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER));
    const VkDescriptorSetLayout sets[] = {uniforms.handle, texture.handle, shadow_map.handle};
    const VkPushConstantRange pushed{VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof(DeviceTiles::PushConstants)};
    const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 3,
                                          .pSetLayouts = sets,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &pushed};
    LPL_TRY(vkCreatePipelineLayout(device, &info, nullptr, layout.put(device)));
    for (size_t layer = 0; layer < of_layer.size(); ++layer) {
        LPL_TRY(make_pipeline(device, static_cast<Layer>(layer), *this));
    }
    return {};
}

} // namespace lpl::vulkan
