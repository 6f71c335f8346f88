/* Prints the class, score, centre and size of each object. It compiles against either fork's darknet.h. */
#include <darknet.h>
#include <stdio.h>

int main(int count, char** words) {
  if (count != 4) return 2;
  network* net = load_network(words[1], words[2], 0);
  const image picture = load_image_color(words[3], 0, 0);
  /* An input of the network's size means the same to both forks. */
  const image input = resize_image(picture, network_width(net), network_height(net));
  if (network_predict_image(net, input) == NULL) return 1;

  int total = 0;
#ifdef ORIGINAL
  detection* found = get_network_boxes(net, input.w, input.h, 0.25f, 0.5f, NULL, 1, &total);
  free_network(net);
#else
  detection* found = get_network_boxes(net, picture.w, picture.h, 0.25f, 0.5f, NULL, 1, &total, 0);
  free_network_ptr(net);
#endif
  do_nms_sort(found, total, total > 0 ? found[0].classes : 0, 0.45f);
  for (int i = 0; i < total; ++i) {
    const box at = found[i].bbox;
    for (int k = 0; k < found[i].classes; ++k) {
      if (found[i].prob[k] > 0)
        printf("%d %f %f %f %f %f\n", k, found[i].prob[k], at.x * picture.w, at.y * picture.h, at.w * picture.w,
               at.h * picture.h);
    }
  }
  free_detections(found, total);
  free_image(input);
  free_image(picture);
  return 0;
}
