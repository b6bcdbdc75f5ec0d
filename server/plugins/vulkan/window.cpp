#include "vulkan/window.hpp"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <X11/Xlib.h>

#include <atomic>
#include <csignal>
#include <future>
#include <thread>
#include <unistd.h>

namespace lpl::vulkan {
namespace {

// Xlib's handlers are given no pointer of ours.
std::atomic<bool> window_is_lost = false;
std::promise<Result<>>* outcome = nullptr;

std::string_view glfw_error() {
    const char* text = nullptr;
    glfwGetError(&text);
    return text != nullptr ? text : "GLFW gives no reason";
}

// Xlib would end the process at a request that the X server refuses, as it does any about a window that
// another program has destroyed. GLFW puts Xlib's own handler back now and then.
void outlive_refusals() {
    XSetErrorHandler([](::Display*, XErrorEvent* error) {
        window_is_lost = window_is_lost || error->error_code == BadWindow || error->error_code == BadDrawable;
        return 0;
    });
}

} // namespace

// When the X server ends, Xlib calls a handler and then ends the process, with the world that it serves. It
// crashes if it is used any further. So the handler never returns.
Result<> outliving_display(const std::function<Result<>()>& work) {
    std::promise<Result<>> own;
    std::future<Result<>> done = own.get_future();
    std::thread([&work, promise = std::move(own)]() mutable {
        sigset_t broken_pipe;
        sigemptyset(&broken_pipe);
        sigaddset(&broken_pipe, SIGPIPE);
        pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
        outcome = &promise;
        XSetIOErrorHandler([](::Display*) -> int {
            outcome->set_value(fail("the display has gone"));
            while (true) {
                pause();
            }
        });
        promise.set_value(work());
    }).detach();
    return done.get();
}

Result<std::unique_ptr<Window>> Window::open(VkExtent2D size) {
    if (glfwInit() == GLFW_FALSE) {
        return fail("there is no display: {} (set DISPLAY, or plugins.vulkan.out to write a file instead)",
                    glfw_error());
    }
    std::unique_ptr<Window> window(new Window);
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
    // GLFW would wait for answers that never come.
    if (!window_is_lost) {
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

void Window::poll() const {
    outlive_refusals();
    if (size().width == 0) {
        glfwWaitEventsTimeout(0.1);
    } else {
        glfwPollEvents();
    }
}

bool Window::is_closed() const {
    return window_is_lost || glfwWindowShouldClose(handle_) == GLFW_TRUE;
}

VkExtent2D Window::size() const {
    if (window_is_lost || glfwGetWindowAttrib(handle_, GLFW_ICONIFIED) == GLFW_TRUE ||
        glfwGetWindowAttrib(handle_, GLFW_VISIBLE) == GLFW_FALSE) {
        return {};
    }
    int width = 0;
    int height = 0;
    glfwGetFramebufferSize(handle_, &width, &height);
    return window_is_lost ? VkExtent2D{}
                          : VkExtent2D{static_cast<uint32_t>(width), static_cast<uint32_t>(height)};
}

} // namespace lpl::vulkan
