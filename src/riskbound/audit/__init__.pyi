from .holdout import certify as certify
from .holdout import certify_losses as certify_losses
from .in_sample import certify_in_sample as certify_in_sample
from .scoring import row_losses as row_losses
from .spots import weak_spots as weak_spots
from .spots import weak_spots_in_losses as weak_spots_in_losses
