#pragma once

#include "vulkan/device.hpp"

struct GLFWwindow;

namespace lpl::vulkan {

/// GLFW, and its one window. Only the thread that opens it may use it.
class Window {
public:
    [[nodiscard]] static Result<std::unique_ptr<Window>> open(VkExtent2D size);
    ~Window();

    [[nodiscard]] GLFWwindow* handle() const { return handle_; }
    [[nodiscard]] Device::Screen screen() const;

    /// Takes in what has happened, waiting a little for it if the window is minimised. It fails if the
    /// display has gone.
    [[nodiscard]] Result<> poll();
    [[nodiscard]] bool is_closed() const;
    /// In pixels. A side is 0 while it is minimised.
    [[nodiscard]] VkExtent2D size() const;

private:
    Window() = default;

    GLFWwindow* handle_ = nullptr;
};

} // namespace lpl::vulkan
