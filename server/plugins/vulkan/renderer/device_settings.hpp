#pragma once

#include <string>

namespace lpl::vulkan {

struct DeviceSettings {
    /// A part of the name of the one to use. Without, it is a real GPU if there is one.
    std::string name;
    /// Loads Khronos's validation layer.
    bool validate = false;
};

} // namespace lpl::vulkan
