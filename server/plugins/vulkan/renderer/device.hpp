#pragma once

#include "kit/result.hpp"
#include "vulkan/renderer/device_settings.hpp"

#include <vulkan/vulkan.h>

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

/// Returns the error of a Result, or of a call of Vulkan's, if there is one.
#define LPL_TRY(...)                                                                                         \
    if (const auto tried = ::lpl::vulkan::checked((__VA_ARGS__), #__VA_ARGS__); !tried)                      \
    return std::unexpected(tried.error())

namespace lpl::vulkan {

using namespace kit;

inline constexpr std::string_view driver_advice =
    "install the GPU's driver, or mesa-vulkan-drivers for one that runs on the CPU";

[[nodiscard]] Result<> checked(VkResult result, std::string_view call);
[[nodiscard]] inline Result<> checked(Result<> result, std::string_view /*call*/) {
    return result;
}

/// An object of a device's, which is destroyed with this.
template <class Handle, auto destroy>
class Owned {
public:
    Owned() = default;
    Owned(Owned&& other) noexcept : device_(other.device_), handle_(std::exchange(other.handle_, {})) {}
    ~Owned() { reset(); }

    operator Handle() const { return handle_; }
    [[nodiscard]] const Handle* address() const { return &handle_; }
    /// Where to create one, in place of any that it holds.
    [[nodiscard]] Handle* put(VkDevice device) {
        reset();
        device_ = device;
        return &handle_;
    }
    void reset() {
        if (handle_ != VK_NULL_HANDLE) {
            destroy(device_, std::exchange(handle_, {}), nullptr);
        }
    }

private:
    VkDevice device_ = VK_NULL_HANDLE;
    Handle handle_ = VK_NULL_HANDLE;
};

/// Calls one of Vulkan's listing functions twice: for the count, and then for the items.
template <class Item, class List, class... Arguments>
[[nodiscard]] std::vector<Item> listed(List list, Arguments... arguments) {
    uint32_t count = 0;
    list(arguments..., &count, nullptr);
    std::vector<Item> items(count);
    list(arguments..., &count, items.data());
    items.resize(std::min<size_t>(count, items.size()));
    return items;
}

/// An instance and one device with one queue, on which one piece of work runs at a time.
class Device {
public:
    /// What a device must be able to show images on.
    struct Screen {
        std::span<const char* const> extensions;
        std::function<VkResult(VkInstance, VkSurfaceKHR*)> make_surface;
    };

    [[nodiscard]] static Result<std::unique_ptr<Device>> open(const DeviceSettings& settings,
                                                              const Screen* screen = nullptr);
    ~Device();

    operator VkDevice() const { return handle_; }

    /// Waits for the work before, and starts to record.
    [[nodiscard]] Result<VkCommandBuffer> begin();
    /// Starts what has been recorded. It waits for `after` before it writes colours. Both may be null.
    [[nodiscard]] Result<> submit(VkSemaphore after = VK_NULL_HANDLE, VkSemaphore then = VK_NULL_HANDLE);
    /// Waits for the work. It also fails once the validation layer has found an error.
    [[nodiscard]] Result<> finish();
    /// Calls begin(), `record`, submit() and finish().
    [[nodiscard]] Result<> run(const std::function<void(VkCommandBuffer)>& record);

    std::string name;
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice physical = VK_NULL_HANDLE;
    VkSurfaceKHR surface = VK_NULL_HANDLE;
    uint32_t queue_family = 0;
    VkQueue queue = VK_NULL_HANDLE;

private:
    Device() = default;
    [[nodiscard]] Result<> make_instance(bool validate, std::span<const char* const> screen_extensions);
    [[nodiscard]] Result<> choose(const std::string& wanted);
    [[nodiscard]] Result<> make_device();

    VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
    VkDevice handle_ = VK_NULL_HANDLE;
    Owned<VkCommandPool, vkDestroyCommandPool> pool_;
    VkCommandBuffer commands_ = VK_NULL_HANDLE;
    Owned<VkFence, vkDestroyFence> done_;
    bool working_ = false;
    std::mutex complaint_mutex_;
    /// The first error that the validation layer has reported.
    std::string complaint_;
};

} // namespace lpl::vulkan
