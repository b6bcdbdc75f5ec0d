#include "vulkan/overlay.hpp"

#include <imgui.h>

#include <backends/imgui_impl_glfw.h>
#include <backends/imgui_impl_vulkan.h>

namespace lpl::vulkan {

Result<> Overlay::create(GLFWwindow* window, VkRenderPass pass) {
    LPL_TRY(make_pool(device_, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, pool_));
    ImGui::CreateContext();
    // It would write into whatever folder the daemon runs in.
    ImGui::GetIO().IniFilename = nullptr;
    ImGuiStyle& style = ImGui::GetStyle();
    style.WindowRounding = 6;
    style.FrameRounding = 3;
    style.WindowBorderSize = 0;
    style.Colors[ImGuiCol_WindowBg] = {0.05F, 0.06F, 0.08F, 0.82F};
    style.Colors[ImGuiCol_TextDisabled] = {0.62F, 0.66F, 0.72F, 1};
    style.Colors[ImGuiCol_PlotHistogram] = {0.21F, 0.77F, 0.42F, 1};
    ImGui_ImplGlfw_InitForVulkan(window, true);
    // It keeps buffers for this many frames, and the device works on one at a time.
    constexpr uint32_t frames = 2;
    ImGui_ImplVulkan_InitInfo info{.Instance = device_.instance,
                                   .PhysicalDevice = device_.physical,
                                   .Device = device_,
                                   .QueueFamily = device_.queue_family,
                                   .Queue = device_.queue,
                                   .DescriptorPool = pool_,
                                   .MinImageCount = frames,
                                   .ImageCount = frames};
    ImGui_ImplVulkan_Init(&info, pass);
    created_ = true;
    Result<> uploaded = device_.run(ImGui_ImplVulkan_CreateFontsTexture);
    ImGui_ImplVulkan_DestroyFontUploadObjects();
    return uploaded;
}

Overlay::~Overlay() {
    if (created_) {
        vkDeviceWaitIdle(device_);
        ImGui_ImplVulkan_Shutdown();
        ImGui_ImplGlfw_Shutdown();
        ImGui::DestroyContext();
    }
}

void Overlay::begin() {
    ImGui_ImplVulkan_NewFrame();
    ImGui_ImplGlfw_NewFrame();
    // A window that has just been destroyed gives any size at all, and ImGui would abort.
    ImVec2& size = ImGui::GetIO().DisplaySize;
    size = {std::max(size.x, 0.0F), std::max(size.y, 0.0F)};
    ImGui::NewFrame();
}

void Overlay::end() {
    ImGui::Render();
}

void Overlay::record(VkCommandBuffer commands) {
    ImGui_ImplVulkan_RenderDrawData(ImGui::GetDrawData(), commands);
}

} // namespace lpl::vulkan
