#include "senses/lsl.hpp"

#include <array>
#include <unistd.h>

namespace lpl::senses {

Result<Lsl> Lsl::load(const std::string& path) {
    Library library(path, std::array{"liblsl.so.2", "liblsl.so"});
    Lsl lsl{};
    library.bind(lsl.create_streaminfo, "lsl_create_streaminfo");
    library.bind(lsl.destroy_streaminfo, "lsl_destroy_streaminfo");
    library.bind(lsl.get_channel_count, "lsl_get_channel_count");
    library.bind(lsl.get_nominal_srate, "lsl_get_nominal_srate");
    library.bind(lsl.get_channel_format, "lsl_get_channel_format");
    library.bind(lsl.get_desc, "lsl_get_desc");
    library.bind(lsl.append_child, "lsl_append_child");
    library.bind(lsl.append_child_value, "lsl_append_child_value");
    library.bind(lsl.create_outlet, "lsl_create_outlet");
    library.bind(lsl.destroy_outlet, "lsl_destroy_outlet");
    library.bind(lsl.push_sample_f, "lsl_push_sample_f");
    library.bind(lsl.push_sample_str, "lsl_push_sample_str");
    library.bind(lsl.resolve_byprop, "lsl_resolve_byprop");
    library.bind(lsl.create_inlet, "lsl_create_inlet");
    library.bind(lsl.destroy_inlet, "lsl_destroy_inlet");
    library.bind(lsl.open_stream, "lsl_open_stream");
    library.bind(lsl.pull_sample_d, "lsl_pull_sample_d");
    if (!library.failure().empty()) {
        return fail("cannot load liblsl: {} (install liblsl 1.16, from conda-forge or its makers, and name "
                    "it in lsl_library)",
                    library.failure());
    }
    return lsl;
}

Result<Outlet> Outlet::open(const Lsl& lsl, const Description& description) {
    // A reader that knows this finds the stream again after a restart.
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    const std::string source_id = fmt::format("{}@{}", description.name, host);
    void* info = lsl.create_streaminfo(description.name.c_str(), description.type,
                                       static_cast<int32_t>(description.channels.size()), description.rate,
                                       description.format, source_id.c_str());
    void* handle = nullptr;
    if (info != nullptr) {
        void* channels = lsl.append_child(lsl.get_desc(info), "channels");
        for (const char* label : description.channels) {
            lsl.append_child_value(lsl.append_child(channels, "channel"), "label", label);
        }
        // A rig must not be sent seconds of the past when it catches up.
        handle = lsl.create_outlet(info, 1, 1);
        lsl.destroy_streaminfo(info);
    }
    if (handle == nullptr) {
        return fail("cannot open the LSL stream '{}' (is the network up?)", description.name);
    }
    return Outlet(lsl, handle);
}

} // namespace lpl::senses
