#include "vulkan/window.hpp"

#define GLFW_INCLUDE_NONE
#define GLFW_EXPOSE_NATIVE_X11
#include <GLFW/glfw3.h>
#include <GLFW/glfw3native.h>

#include <atomic>
#include <csignal>

namespace lpl::vulkan {
namespace {

// Xlib's handler is given no pointer of ours.
std::atomic<bool> display_is_lost = false;

std::string_view glfw_error() {
    const char* text = nullptr;
    glfwGetError(&text);
    return text != nullptr ? text : "GLFW gives no reason";
}

// Otherwise the end of the X server would be the end of this process, and of the world that it serves.
void outlive_display() {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    XSetIOErrorHandler([](::Display*) {
        display_is_lost = true;
        return 0;
    });
    XSetIOErrorExitHandler(glfwGetX11Display(), [](::Display*, void*) {}, nullptr);
}

} // namespace

Result<std::unique_ptr<Window>> Window::open(VkExtent2D size) {
    if (glfwInit() == GLFW_FALSE) {
        return fail("there is no display: {} (set DISPLAY, or plugins.vulkan.out to write a file instead)",
                    glfw_error());
    }
    std::unique_ptr<Window> window(new Window);
    outlive_display();
    if (window->screen().extensions.empty()) {
        return fail("there is no Vulkan driver for this display ({})", driver_advice);
    }
    glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    window->handle_ = glfwCreateWindow(static_cast<int>(size.width), static_cast<int>(size.height),
                                       "lplserverd", nullptr, nullptr);
    if (window->handle_ == nullptr) {
        return fail("cannot open a window: {}", glfw_error());
    }
    // A press that is over before the next frame still counts.
    glfwSetInputMode(window->handle_, GLFW_STICKY_KEYS, GLFW_TRUE);
    glfwSetInputMode(window->handle_, GLFW_STICKY_MOUSE_BUTTONS, GLFW_TRUE);
    return window;
}

Window::~Window() {
    // GLFW would wait for the display's answers.
    if (!display_is_lost) {
        glfwTerminate();
    }
}

Device::Screen Window::screen() const {
    uint32_t count = 0;
    const char** extensions = glfwGetRequiredInstanceExtensions(&count);
    return {{extensions, count}, [this](VkInstance instance, VkSurfaceKHR* surface) {
                return glfwCreateWindowSurface(instance, handle_, nullptr, surface);
            }};
}

Result<> Window::poll() {
    if (size().width == 0) {
        glfwWaitEventsTimeout(0.1);
    } else {
        glfwPollEvents();
    }
    return display_is_lost ? fail("the display has gone") : Result<>();
}

bool Window::is_closed() const {
    return glfwWindowShouldClose(handle_) == GLFW_TRUE;
}

VkExtent2D Window::size() const {
    if (display_is_lost || glfwGetWindowAttrib(handle_, GLFW_ICONIFIED) == GLFW_TRUE ||
        glfwGetWindowAttrib(handle_, GLFW_VISIBLE) == GLFW_FALSE) {
        return {};
    }
    int width = 0;
    int height = 0;
    glfwGetFramebufferSize(handle_, &width, &height);
    return display_is_lost ? VkExtent2D{}
                           : VkExtent2D{static_cast<uint32_t>(width), static_cast<uint32_t>(height)};
}

} // namespace lpl::vulkan
