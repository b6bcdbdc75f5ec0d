#pragma once

#include <catch2/catch.hpp>
#include <sndfile.h>

#include <numeric>

namespace lpl::test {

struct Wav {
    explicit Wav(const std::string& path) {
        SF_INFO about{};
        SNDFILE* file = sf_open(path.c_str(), SFM_READ, &about);
        REQUIRE((file != nullptr && about.channels == 2 && about.samplerate == 48'000));
        for (float frame[2]; sf_readf_float(file, frame, 1) == 1;) {
            left.push_back(frame[0]);
            right.push_back(frame[1]);
        }
        sf_close(file);
    }

    std::vector<float> left;
    std::vector<float> right;
};

/// The root of the mean square.
inline double loudness(const std::vector<float>& samples) {
    return std::sqrt(std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0) /
                     static_cast<double>(samples.size()));
}

} // namespace lpl::test
