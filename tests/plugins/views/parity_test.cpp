#include "e2e/harness/process.hpp"
#include "plugins/views/exhibit.hpp"
#include "spectator/renderers/rasteriser.hpp"
#include "vulkan/renderer/device.hpp"
#include "vulkan/renderer/offscreen.hpp"

#include <catch2/catch.hpp>

using namespace lpl::test;

namespace {

// Lavapipe's name for itself.
const lpl::vulkan::DeviceSettings lavapipe{.name = "llvmpipe", .validate = true};

} // namespace

TEST_CASE("the rasteriser and lavapipe differ by more than 3/255 in under 1% of the pixels, with no "
          "validation error") {
    const auto vulkan = lpl::vulkan::open_offscreen(lavapipe);
    INFO((vulkan ? "" : vulkan.error()));
    REQUIRE(vulkan);
    lpl::spectator::Rasteriser software(2);
    const Image empty = drawn(software, exhibit("empty"));
    for (const std::string name : exhibit_names) {
        Exhibit scene = exhibit(name);
        CHECK((name == "empty" || share_differing(drawn(software, scene), empty) > 0.3));
        for (const bool is_large : {false, true}) {
            scene.width = is_large ? 1280 : scene.width;
            scene.height = is_large ? 720 : scene.height;
            const double share = share_differing(drawn(software, scene), drawn(**vulkan, scene));
            INFO(name << " at " << scene.width);
            CHECK(share < 0.01);
        }
    }
    for (uint32_t seed = 2; seed < 12; ++seed) {
        Exhibit scene = jumble(seed);
        // In among the bodies, where many cross the near plane.
        scene.camera.distance = seed % 2 == 0 ? 2 : scene.camera.distance;
        scene.shadows = seed % 3 != 0;
        INFO(seed);
        CHECK(share_differing(drawn(software, scene), drawn(**vulkan, scene)) < 0.01);
    }
}

TEST_CASE("a mistake that the validation layer finds is an error") {
    const auto device = lpl::vulkan::Device::open(lavapipe).value();
    const auto done = device->run([](VkCommandBuffer commands) { vkCmdSetLineWidth(commands, 7); });
    CHECK_THAT(done ? "" : done.error(), Catch::Contains("VUID-vkCmdSetLineWidth"));
}

TEST_CASE("render gives the same picture with either renderer") {
    const ScratchFolder folder;
    const std::string scene = GENERATE("crowd", "pile", "rain", LPL_TOWN);
    for (const std::string renderer : {"software", "vulkan"}) {
        const Finished done =
            run(lplserverd({"render", "--scene", scene, "--bodies", "900", "--renderer", renderer, "--out",
                            folder.path(renderer + ".png"), "--width", "640", "--height", "360", "--set",
                            "plugins.vulkan.validate=true", "--set", "plugins.vulkan.device=llvmpipe"}));
        INFO(done.err);
        REQUIRE(done.status == 0);
    }
    CHECK(share_differing(read_png(folder.path("software.png")), read_png(folder.path("vulkan.png"))) < 0.01);
}
