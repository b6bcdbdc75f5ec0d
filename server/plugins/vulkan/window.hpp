#pragma once

#include "vulkan/renderer/device.hpp"

struct GLFWwindow;

namespace lpl::vulkan {

/// Runs work that opens a window on a thread of its own, and waits. If the display goes, that thread stops
/// for good where it is, and this fails.
[[nodiscard]] Result<> outliving_display(const std::function<Result<>()>& work);

/// GLFW, and its one window. Only the thread that opens it may use it.
class Window {
public:
    [[nodiscard]] static Result<std::unique_ptr<Window>> open(VkExtent2D size);
    ~Window();

    [[nodiscard]] GLFWwindow* handle() const { return handle_; }
    [[nodiscard]] Device::Screen screen() const;

    /// Takes in what has happened, waiting a little for it if the window is minimised.
    void poll() const;
    [[nodiscard]] bool is_closed() const;
    /// In pixels. A side is 0 while it is minimised.
    [[nodiscard]] VkExtent2D size() const;

private:
    Window() = default;

    GLFWwindow* handle_ = nullptr;
};

} // namespace lpl::vulkan
