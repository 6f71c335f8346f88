"""A ctypes client of libdarknet.so, with the layouts that wrappers assume."""

from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_float, c_int, c_void_p

from harness import BUILD

LIBRARIES = {"alexeyab": BUILD / "lib/libdarknet.so", "original": BUILD / "lib/original/libdarknet.so"}
Floats = POINTER(c_float)


class Image(Structure):
    _fields_ = (("w", c_int), ("h", c_int), ("c", c_int), ("data", Floats))


class Metadata(Structure):
    _fields_ = (("classes", c_int), ("names", POINTER(c_char_p)))


class OriginalDetection(Structure):
    _fields_ = (
        ("bbox", c_float * 4),
        ("classes", c_int),
        ("prob", Floats),
        ("mask", Floats),
        ("objectness", c_float),
        ("sort_class", c_int),
    )


class AlexeyabDetection(OriginalDetection):
    _fields_ = (
        ("uc", Floats),
        ("points", c_int),
        ("embeddings", Floats),
        ("embedding_size", c_int),
        ("sim", c_float),
        ("track_id", c_int),
    )


class Pair(Structure):
    _fields_ = (("num", c_int), ("dets", POINTER(AlexeyabDetection)))


class Client:
    def __init__(self, fork):
        self.library = CDLL(str(LIBRARIES[fork]))
        self.is_original = fork == "original"
        found = POINTER(OriginalDetection if self.is_original else AlexeyabDetection)
        boxes = [c_void_p, c_int, c_int, c_float, c_float, c_void_p, c_int, POINTER(c_int)]
        self.load_network = self.bind("load_network", c_void_p, c_char_p, c_char_p, c_int)
        self.free_network = self.bind("free_network" if self.is_original else "free_network_ptr", None, c_void_p)
        self.load_image = self.bind("load_image_color", Image, c_char_p, c_int, c_int)
        self.free_image = self.bind("free_image", None, Image)
        self.predict_image = self.bind("network_predict_image", Floats, c_void_p, Image)
        self.get_boxes = self.bind("get_network_boxes", found, *boxes, *[] if self.is_original else [c_int])
        self.free_detections = self.bind("free_detections", None, found, c_int)
        self.nms_sort = self.bind("do_nms_sort", None, found, c_int, c_int, c_float)
        self.nms_obj = self.bind("do_nms_obj", None, found, c_int, c_int, c_float)

    def bind(self, name, result, *arguments):
        function = getattr(self.library, name)
        function.restype, function.argtypes = result, arguments
        return function

    def detect(self, net, image, suppress=None):
        """The class, the score, and the centre and size in pixels of each object."""
        assert self.predict_image(net, image)
        count = c_int()
        found = self.get_boxes(
            net, image.w, image.h, 0.25, 0.5, None, 0, byref(count), *[] if self.is_original else [0]
        )
        (suppress or self.nms_sort)(found, count, found[0].classes if count else 0, 0.45)
        rows = [(k, one.prob[k], *one.bbox) for one in found[: count.value] for k in range(one.classes) if one.prob[k]]
        self.free_detections(found, count)
        return sorted(rows)
