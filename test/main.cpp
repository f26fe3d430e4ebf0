#define BOOST_TEST_MODULE phisweep
#include <boost/test/unit_test.hpp>
