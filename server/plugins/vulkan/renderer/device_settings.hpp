#pragma once

#include <string>

namespace lpl::vulkan {

struct DeviceSettings {
    /// A part of the name of the device to use. When empty, a real GPU is preferred.
    std::string name;
    /// Loads Khronos's validation layer.
    bool validate = false;
};

} // namespace lpl::vulkan
